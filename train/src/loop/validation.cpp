#include "loop/validation.h"

#include <utility>

#include "lockstep/detail/agreement.h"
#include "lockstep/detail/deadline.h"

namespace lockstep::detail::inline libtrain {
namespace {

std::filesystem::path folder_of_best(const RunConfig& config, const EarlyStoppingState& state) {
  return config.model_dir / cat("checkpoints/step-", state.best->step);
}

/// Rank 0's value decides for all, since another kind of CPU may round it differently.
double value_of_first_rank(const Session& session, double value) {
  session.communicator().broadcast(std::as_writable_bytes(std::span(&value, 1)), 0, {});
  return value;
}

}  // namespace

std::optional<Metrics> Validation::resume(const Session& session, EarlyStoppingState& state) const {
  const EarlyStoppingState stored = std::exchange(state, monitor_.carry_over(state));
  if (stored.last_improvement && !state.last_improvement && !state.metric.empty())
    session.log("the evaluation has changed, so the count of evaluations without a gain starts again");
  if (!state.best) return std::nullopt;
  RunConfig of_best = session.config();
  of_best.model_dir = folder_of_best(of_best, state);
  Metrics metrics = evaluate_served(of_best);
  const double value = value_of_first_rank(session, metrics.at(state.metric));
  if (!Monitor::rescore(state, value)) return std::nullopt;
  session.log("the best checkpoint, of step ", state.best->step, ", now scores ", value, " in ",
              state.metric);
  return metrics;
}

const Metrics& Validation::measure(const Session& session, std::int64_t step) {
  latest_ = evaluation_->measure(session, step);
  latest_step_ = step;
  return latest_;
}

const Metrics& Validation::validate(const Session& session, Progress& progress) {
  set_stage("the evaluation of step", progress.step);
  measure(session, progress.step);
  if (const std::string& name = progress.early_stopping.metric; !name.empty())
    monitor_.record(progress, value_of_first_rank(session, latest_.at(name)));
  return latest_;
}

Metrics Validation::evaluate_served(const RunConfig& config) const {
  Session served(config);
  return evaluation_->run(served, served.require_checkpoint().progress.step);
}

void forget_lost_best(const Session& session, EarlyStoppingState& state) {
  if (!state.best) return;
  const std::string fault = from_first_rank(session.communicator(), [&]() -> std::string {
    try {
      Checkpoint::at(folder_of_best(session.config(), state));
      return "";
    } catch (const InputError& error) {
      return error.what();
    }
  });
  if (fault.empty()) return;
  if (session.is_first()) warn("going on without the best checkpoint so far: ", fault);
  state.best.reset();
}

}  // namespace lockstep::detail::inline libtrain
