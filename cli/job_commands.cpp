#include "commands.h"
#include "lockstep/detail/agreement.h"
#include "lockstep/detail/text.h"
#include "lockstep/distributed.h"
#include "lockstep/job.h"
#include "lockstep/predictor.h"

namespace lockstep::cli {

void train(const Subject& job) {
  if (const std::optional<Metrics> metrics = Job(job.path, job.overrides).train())
    print(to_json(*metrics) + '\n');
}

void evaluate(const Subject& job) { print(to_json(Job(job.path, job.overrides).evaluate()) + '\n'); }

void explain(Subject subject, const ExplainArguments& arguments) {
  const bool is_model = detail::agree(*world(), [&] { return !is_job_file(subject.path); });
  if (!is_model && arguments.batch_size)
    subject.overrides.push_back(detail::cat("train.batch_size=", *arguments.batch_size));
  const Explanation explanation =
      is_model ? Predictor::load(subject.path, config_for(subject))
                     .explain(arguments.batch_size.value_or(PredictArguments().batch_size), arguments.options)
               : Job(subject.path, subject.overrides).explain(arguments.options);
  print(arguments.json ? explanation.json() + '\n' : explanation.text());
}

}  // namespace lockstep::cli
