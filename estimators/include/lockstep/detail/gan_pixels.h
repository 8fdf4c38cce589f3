#pragma once

#include <string_view>

#include "lockstep/dataset.h"

namespace lockstep::detail::inline libestimators {

/// A GAN's images as real numbers in [0, 1], from files, bytes or an array that says its range. Rejects
/// channels that come first, and any other array with a value outside [0, 1]. `advice` ends those messages.
Dataset with_unit_pixels(const Dataset& dataset, int column, std::string_view advice = {});

}  // namespace lockstep::detail::inline libestimators
