// Looking at tensors while a model runs. Both functions return `x`, and gradients pass through them. They act
// only if the model uses their result.
#pragma once

#include <string_view>

#include "lockstep/tensor.h"

namespace lockstep {

/// After each run of the model, rank 0 logs the label, the first values of `x` and its range.
[[nodiscard]] Tensor print(const Tensor& x, std::string_view label);

/// A run in which `x` holds NaN or an infinity ends in a DivergenceError with the label, on all ranks.
[[nodiscard]] Tensor check_numerics(const Tensor& x, std::string_view label);

}  // namespace lockstep
