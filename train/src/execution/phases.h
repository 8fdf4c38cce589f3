// A step is traced once, with all its phases. The graph of a step that skips some is derived from that trace,
// so variables, names and random streams never depend on which phases run.
#pragma once

#include "lockstep/detail/trace.h"
#include "lockstep/estimator.h"

namespace lockstep::detail::inline libtrain {

struct TracedPhase {
  std::string name;
  std::int64_t every = 1;
  Tensor loss;           ///< float64, with the penalties
  Tensor reported_loss;  ///< in a step that skips the phase, that of its latest run
  std::map<std::string, Tensor> gradients;
  /// From each value that the phase assigns to the value that its variable had before the phase.
  std::map<ValueId, Tensor> values_before;

  std::string loss_name() const { return name.empty() ? "loss" : name + "_loss"; }
};

struct TracedPhases {
  std::vector<TracedPhase> phases;
  std::vector<std::string> optimizer_variables;
  std::optional<LearningRate::End> schedule_end;  ///< the earliest among the phases
};
/// Adds the updates of the spec's phases to the trace. A plain loss is one phase without a name.
TracedPhases trace_phases(Trace& trace, const EstimatorSpec& spec);

/// For each phase, whether it runs.
using ActivePhases = std::vector<bool>;
ActivePhases active_phases(const std::vector<TracedPhase>& phases, std::int64_t completed_steps);
/// The graph without the assignments of the inactive phases, and so without the work that only they need.
Graph with_phases(const Graph& graph, const std::vector<TracedPhase>& phases, const ActivePhases& active);

}  // namespace lockstep::detail::inline libtrain
