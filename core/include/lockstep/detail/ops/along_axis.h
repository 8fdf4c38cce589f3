// The ops that read and write by position along one axis.
#pragma once

#include "lockstep/ops/images.h"

namespace lockstep::detail::inline libcore {

/// `x` at the same int64 `positions`, a vector, for every line along the axis.
Tensor take(const Tensor& x, const Tensor& positions, std::int64_t axis);
/// Whole-numbered positions, brought into [0, size) as the border says. For zeros, they go to the edge.
Tensor positions_within(const Tensor& positions, std::int64_t size, Border border);
/// `x` with one axis resized.
Tensor resize_axis(const Tensor& x, std::int64_t axis, std::int64_t size, const ResizeOptions& options);

}  // namespace lockstep::detail::inline libcore
