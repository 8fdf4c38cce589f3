#pragma once

#include <string>
#include <vector>

#include "lockstep/detail/trace.h"

namespace lockstep::detail::inline libreports {

/// The inputs and layers of a graph with their shapes, and what flows between them, in Graphviz's language.
/// Scopes are boxes around their layers.
std::string plot_of(const Graph& graph, const std::vector<LayerRecord>& layers);

}  // namespace lockstep::detail::inline libreports
