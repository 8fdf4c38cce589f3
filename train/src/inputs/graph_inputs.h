// What a graph does with an input before any weight touches it.
#pragma once

#include <optional>
#include <set>
#include <string>

#include "lockstep/dataset.h"
#include "lockstep/detail/trace.h"

namespace lockstep::detail::inline libtrain {

/// The range of pixels that the graph's own rescaling shows: [0, 255] if it starts by dividing the input by
/// 255 or 127.5, and [0, 1] if it starts by multiplying it by 255.
std::optional<data::PixelRange> range_by_rescaling(const Graph& graph, const std::string& key);

/// The variables that the input meets first on its way through the graph.
std::set<std::string> first_variables(const Graph& graph, const std::string& key);

}  // namespace lockstep::detail::inline libtrain
