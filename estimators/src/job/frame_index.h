#pragma once

#include <optional>

#include "job/stored_model.h"
#include "lockstep/detail/setting.h"

namespace lockstep::detail {

/// The training data without a data frame's index, if the `estimator` would take every column as an input. In
/// a file that is sorted by label the index gives the label away. A `stored` model keeps the inputs that it
/// has.
Dataset without_frame_index(const Dataset& dataset, const Setting& estimator,
                            const std::optional<SavedModel>& stored);

}  // namespace lockstep::detail
