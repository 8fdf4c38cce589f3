#pragma once

#include "lockstep/detail/graph.h"
#include "lockstep/detail/metrics_log.h"
#include "lockstep/summary.h"

namespace lockstep::detail::inline libtrain {

/// The graph of a model function's summaries, in the order of their names. It is apart from the step's graph,
/// whose fusion and rounding must not depend on whether a step is logged.
Graph summary_graph(const std::map<std::string, Summary>& summaries);

/// Condenses the outputs of that graph.
SummaryValues summary_values(const std::map<std::string, Summary>& summaries, std::span<const View> outputs);

}  // namespace lockstep::detail::inline libtrain
