#pragma once

#include "lockstep/detail/manifest.h"

namespace lockstep::detail::inline libjobs {

/// The training data without a data frame's index, for a model that takes every column as an input. In a file
/// that is sorted by label the index gives the label away. A `stored` model keeps the inputs that it has.
Dataset without_frame_index(const Dataset& dataset, const std::optional<SavedModel>& stored);

}  // namespace lockstep::detail::inline libjobs
