#include "commands.h"
#include "lockstep/detail/job_reference.h"
#include "lockstep/detail/text.h"
#include "lockstep/job.h"

namespace lockstep::cli {
namespace {

Job job_of(const Subject& subject) {
  if (subject.path.extension() == ".lockstep" && !std::filesystem::is_directory(subject.path))
    detail::reject(subject.path, ": an exported model only predicts; name a job file or a model directory");
  return Job(subject.path, subject.overrides);
}

}  // namespace

void train(const Subject& job) {
  if (const std::optional<Metrics> metrics = job_of(job).train()) print(to_json(*metrics) + '\n');
}

void evaluate(const Subject& job) { print(to_json(job_of(job).evaluate()) + '\n'); }

void schema(bool markdown) { print(markdown ? detail::job_key_table() : detail::job_json_schema()); }

}  // namespace lockstep::cli
