#pragma once

#include <cstdint>
#include <functional>
#include <vector>

#include "lockstep/ops.h"

namespace lockstep::layers {

/// To [batch, everything else].
Tensor flatten(const Tensor& x);
/// Gives each example this shape, of which one size may be -1.
Tensor reshape_examples(const Tensor& x, const Dims& target_shape);
/// `dims` is an order of the axes after the batch's, which count from 1.
Tensor permute(const Tensor& x, const Axes& dims);
/// From [batch, features] to [batch, n, features].
Tensor repeat_vector(const Tensor& x, std::int64_t n);

// Each of the next three takes one amount for each axis between the batch and the channels.

struct Margin {
  std::int64_t before = 0, after = 0;
};
Tensor zero_padding(const Tensor& x, const std::vector<Margin>& padding);
Tensor cropping(const Tensor& x, const std::vector<Margin>& margins);

enum class Interpolation : std::uint8_t { nearest, bilinear };
Tensor up_sampling(const Tensor& x, const Dims& size, Interpolation interpolation = Interpolation::nearest);

/// Applies `layer` to every step of [batch, time, ...], as if the steps were examples.
Tensor time_distributed(const Tensor& x, const std::function<Tensor(const Tensor&)>& layer);

}  // namespace lockstep::layers
