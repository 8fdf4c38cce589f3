#include "loop/step_programs.h"

#include <cmath>

#include "loop/divergence.h"

namespace lockstep::detail::inline libtrain {

StepPrograms::StepPrograms(const Session& session, const TracedModel& model)
    : session_(session), model_(model), keys_(feed_keys(model.whole_graph(), model.data.columns)) {
  for (const TracedPhase& phase : model.step.phases) losses_.push_back({phase.loss_name()});
}

Runner& StepPrograms::runner_in(Runners& runners, const Graph& graph, std::int64_t step) {
  const ActivePhases phases = active(step);
  if (const auto found = runners.find(phases); found != runners.end()) return found->second;
  return runners.try_emplace(phases, session_, as_in_step(graph, step), keys_, session_.frozen_features())
      .first->second;
}

void StepPrograms::run(const Batch& batch, std::int64_t step, const RunHooks& hooks) {
  has_failed_ = true;
  std::span<const View> outputs;
  try {
    outputs = runner(step).run(batch, step, 0, hooks);
  } catch (const DivergenceError& error) {
    throw_divergence(error.what(), step + 1);
  }
  for (std::size_t index = 0; index < losses_.size(); ++index) {
    TrainContext::Loss& loss = losses_[index];
    loss.value = outputs[index].get(0);
    if (std::isfinite(loss.value)) continue;
    // The sign of a NaN means nothing, and depends on the ranks.
    throw_divergence(cat("the ", loss.name, " is ", std::isnan(loss.value) ? "nan" : cat(loss.value)),
                     step + 1);
  }
  has_failed_ = false;
}

std::int64_t StepPrograms::compilations() const {
  std::int64_t count = 0;
  for (const auto& [phases, runner] : runners_) count += runner.program().compilations();
  return count;
}

}  // namespace lockstep::detail::inline libtrain
