#pragma once

#include <string>

#include "lockstep/detail/runner.h"

namespace lockstep::detail::inline libtrain {

/// Runs the graph of a step without its updates, watching every tensor, and says what first made a number
/// that is not finite: "'log' in the layer 'dense' made NaN in the forward pass". Only a number that reaches
/// a loss, a check or a variable counts. Empty if there is none. All ranks call it.
std::string diagnose(const Session& session, const Graph& graph, const std::vector<std::string>& keys,
                     const Batch& batch, std::int64_t step);

}  // namespace lockstep::detail::inline libtrain
