#pragma once

namespace lockstep::detail::inline libestimators {

/// The layer of a GAN's prediction graph that holds its one condition as real numbers: a caption's embedding,
/// or a class as one-hot. Interpolation reads it and stands in for it.
inline constexpr const char* kConditionLayer = "condition";

// The features of a GAN from one image to another, and the predictions of a CycleGAN.
inline constexpr const char* kInputImage = "input";
inline constexpr const char* kTargetImage = "target";
inline constexpr const char* kForward = "forward";
inline constexpr const char* kBackward = "backward";

}  // namespace lockstep::detail::inline libestimators
