#pragma once

#include <cstdint>
#include <functional>
#include <vector>

#include "lockstep/ops.h"

namespace lockstep::layers {

/// Reshapes `x` to [batch, product of the other axes].
Tensor flatten(const Tensor& x);
/// Reshapes each example to `target_shape`, in which one size may be -1.
Tensor reshape_examples(const Tensor& x, const Dims& target_shape);
/// Reorders the axes after the batch axis. `dims` counts them from 1, so {2, 1} swaps the first two.
Tensor permute(const Tensor& x, const Axes& dims);
/// Repeats [batch, features] to [batch, n, features].
Tensor repeat_vector(const Tensor& x, std::int64_t n);

// Padding, cropping and up-sampling take one entry for each axis between the batch and the channels.

struct Margin {
  std::int64_t before = 0, after = 0;
};
Tensor padding(const Tensor& x, const std::vector<Margin>& margins, Border border);
Tensor zero_padding(const Tensor& x, const std::vector<Margin>& padding);
Tensor cropping(const Tensor& x, const std::vector<Margin>& margins);

using lockstep::Interpolation;
Tensor up_sampling(const Tensor& x, const Dims& size, Interpolation interpolation = Interpolation::nearest);

/// Applies `layer` to every step of [batch, time, ...], as if the steps were examples.
Tensor time_distributed(const Tensor& x, const std::function<Tensor(const Tensor&)>& layer);

}  // namespace lockstep::layers
