#include "commands/resizable_model.h"

#include "lockstep/detail/agreement.h"
#include "lockstep/detail/stored_job.h"
#include "lockstep/detail/stored_model.h"
#include "lockstep/distributed.h"
#include "schema/job_schema.h"

namespace lockstep::detail::inline libjobs {

std::optional<Predictor> resizable_model(const RunConfig& config) {
  Communicator& ranks = *world();
  const std::string text = from_first_rank(ranks, [&] {
    std::error_code ignored;
    if (!std::filesystem::is_directory(config.model_dir, ignored)) return std::string();
    return stored_job_text(config.model_dir).value_or("");
  });
  if (text.empty()) return std::nullopt;
  const std::optional<SavedModel> stored = stored_model(config.model_dir, ranks);
  Setting job;
  on_all_ranks(ranks, [&] { job = resolve_job(read_stored_job(text, config.model_dir), {}); });
  if (!estimator_type(job).takes_any_size()) return std::nullopt;
  const PretrainedLayers pretrained(job["estimator"], stored, false, ranks);
  std::optional<Estimator> estimator;
  on_all_ranks(ranks, [&] {
    estimator = estimator_type(job).make({job, config, stored, std::nullopt, false, pretrained});
  });
  return estimator->predictor();
}

}  // namespace lockstep::detail::inline libjobs
