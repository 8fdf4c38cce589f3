#include "run/served_checkpoint.h"

#include <utility>

#include "lockstep/detail/agreement.h"
#include "lockstep/detail/log.h"

namespace lockstep::detail {
namespace {

std::filesystem::path folder_of_best(const RunConfig& config, const Standing& standing) {
  return config.model_dir / cat("checkpoints/step-", standing.kept->step);
}

}  // namespace

void recalibrate_checkpoint(Session& session, const Manifest& stored, const Recalibration& recalibration) {
  VariableTypes types;
  for (const auto& [name, variable] : stored.variables) types[name] = variable.type;
  session.restore(types, Session::Others::refuse);
  recalibration.run(session);
  session.with_whole_variables([&](const VariableStore& variables) {
    replace_checkpoint(session.config().model_dir, stored.progress, stored.model, variables);
  });
}

Metrics evaluate_served(const RunConfig& config, const Evaluation& evaluation) {
  Session served(config);
  return evaluation.run(served, served.require_checkpoint().progress.step);
}

void forget_lost_best(const Session& session, Standing& standing) {
  if (!standing.kept) return;
  const std::string fault = from_first_rank(session.communicator(), [&]() -> std::string {
    try {
      Checkpoint::at(folder_of_best(session.config(), standing));
      return "";
    } catch (const InputError& error) {
      return error.what();
    }
  });
  if (fault.empty()) return;
  if (session.is_first()) warn("going on without the best checkpoint so far: ", fault);
  standing.kept.reset();
}

std::optional<Metrics> resume_standing(const Session& session, const Monitor& monitor,
                                       const std::optional<Evaluation>& evaluation, Standing& standing) {
  const Standing stored = std::exchange(standing, monitor.carry_over(standing));
  if (stored.improved && !standing.improved && !standing.metric.empty() && session.speaks())
    log_line("the evaluation has changed, so the count of evaluations without a gain starts again");
  if (!standing.kept) return std::nullopt;
  RunConfig best = session.config();
  best.model_dir = folder_of_best(best, standing);
  Metrics metrics = evaluate_served(best, *evaluation);
  double value = metrics.at(standing.metric);  // rank 0's decides, since another CPU may round it otherwise
  session.communicator().broadcast(std::as_writable_bytes(std::span(&value, 1)), 0, {});
  if (!Monitor::rescore(standing, value)) return std::nullopt;
  if (session.speaks())
    log_line("the best checkpoint, of step ", standing.kept->step, ", now scores ", value, " in ",
             standing.metric);
  return metrics;
}

}  // namespace lockstep::detail
