#pragma once

namespace lockstep::detail::inline libestimators {

/// The layer of a GAN's prediction graph that holds its one condition as real numbers: a caption's embedding,
/// or a class as one-hot. Interpolation reads it and stands in for it.
inline constexpr const char* kConditionLayer = "condition";

}  // namespace lockstep::detail::inline libestimators
