#pragma once

#include <map>

#include "lockstep/detail/runner.h"
#include "loop/traced_model.h"

namespace lockstep::detail::inline libtrain {

/// The programs of a training step: one for each set of active phases, made when a step first needs it.
/// `step` counts the steps that have been completed.
class StepPrograms {
 public:
  StepPrograms(const Session& session, const TracedModel& model);

  ActivePhases active(std::int64_t step) const { return active_phases(model_.step.phases, step); }
  /// A part of the traced step, as that step computes it.
  Graph as_in_step(const Graph& graph, std::int64_t step) const {
    return with_phases(graph, model_.step.phases, active(step));
  }
  /// All runners take the same batches, which have these inputs.
  const std::vector<std::string>& keys() const { return keys_; }
  Runner& runner(std::int64_t step) { return runner_in(runners_, model_.step.graph, step); }
  Runner& summary_runner(std::int64_t step) { return runner_in(summary_runners_, model_.summaries, step); }

  /// Updates the variables. A loss that is not finite, or a failed check, throws DivergenceError on all
  /// ranks.
  void run(const Batch& batch, std::int64_t step, const RunHooks& hooks = {});
  /// Those of the latest run().
  const std::vector<TrainContext::Loss>& losses() const { return losses_; }
  /// Whether the latest run() has thrown.
  bool has_failed() const { return has_failed_; }
  std::int64_t compilations() const;

 private:
  using Runners = std::map<ActivePhases, Runner>;
  Runner& runner_in(Runners& runners, const Graph& graph, std::int64_t step);

  const Session& session_;
  const TracedModel& model_;
  std::vector<std::string> keys_;
  Runners runners_, summary_runners_;
  std::vector<TrainContext::Loss> losses_;
  bool has_failed_ = false;
};

}  // namespace lockstep::detail::inline libtrain
