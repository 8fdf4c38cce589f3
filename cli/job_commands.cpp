#include "commands.h"
#include "lockstep/detail/deadline.h"
#include "lockstep/detail/guards.h"
#include "lockstep/detail/job_reference.h"
#include "lockstep/detail/text.h"
#include "lockstep/distributed.h"
#include "lockstep/job.h"

namespace lockstep::cli {
namespace {

Job job_of(const Subject& subject) {
  if (subject.path.extension() == ".lockstep" && !std::filesystem::is_directory(subject.path))
    detail::reject(subject.path, ": an exported model only predicts; name a job file or a model directory");
  return Job(subject.path, subject.overrides);
}

Job job_to_train(const Subject& subject) {
  try {
    return job_of(subject);
  } catch (const std::exception& error) {
    if (rank_of(*world()) == 0) {
      detail::record_unstarted_run(subject.path, subject.overrides,
                                   {.state = detail::state_after(error),
                                    .ranks = size_of(*world()),
                                    .deadline = detail::deadline(),
                                    .reason = error.what()});
    }
    throw;
  }
}

}  // namespace

void train(const Subject& job, bool fresh) {
  const std::optional<Metrics> metrics =
      job_to_train(job).train(fresh ? Job::Start::fresh : Job::Start::resume);
  if (metrics) print(to_json(*metrics) + '\n');
}

void evaluate(const Subject& job) { print(to_json(job_of(job).evaluate()) + '\n'); }

void schema(bool markdown) { print(markdown ? detail::job_key_table() : detail::job_json_schema()); }

}  // namespace lockstep::cli
