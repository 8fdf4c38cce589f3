// The ops that move elements, and compute nothing.
#pragma once

#include <cstdint>
#include <optional>

#include "lockstep/tensor.h"

namespace lockstep {

/// Gives `x` a new shape. One dimension may be -1, and is then inferred.
Tensor reshape(const Tensor& x, Shape shape);
Tensor expand_dims(const Tensor& x, std::int64_t axis);
/// Removes axes of size 1: the given ones, or else all.
Tensor squeeze(const Tensor& x, const Axes& axes);
Tensor squeeze(const Tensor& x);
Tensor transpose(const Tensor& x, Axes order);
Tensor broadcast_to(const Tensor& x, const Shape& shape);
/// Repeats the whole of `x` along each axis. A shorter list of `repeats` is for the last axes.
Tensor tile(const Tensor& x, const Dims& repeats);

Tensor concat(const Tensors& parts, std::int64_t axis);
/// Joins tensors of one shape along a new axis.
Tensor stack(const Tensors& parts, std::int64_t axis);
/// Cuts an axis into `count` equal parts.
Tensors split(const Tensor& x, std::int64_t count, std::int64_t axis);
/// Cuts an axis into parts of these sizes, which add up to its own.
Tensors split_sizes(const Tensor& x, const Shape& sizes, std::int64_t axis);
Tensor slice(const Tensor& x, std::int64_t axis, Dim start, Dim size);

/// Python's start:stop:step. A negative bound counts from the end, and one beyond the axis means its end.
struct SliceRange {
  std::optional<std::int64_t> start = {}, stop = {};
  std::int64_t step = 1;
};
Tensor strided_slice(const Tensor& x, std::int64_t axis, const SliceRange& range);

/// What lies beyond the ends of an axis. The examples show two more cells before "a b c".
enum class Border : std::uint8_t {
  zeros,      ///< 0 0 a b c
  edge,       ///< a a a b c
  reflect,    ///< c b a b c
  symmetric,  ///< b a a b c
  wrap,       ///< b c a b c
};
/// Adds cells at both ends of an axis.
Tensor pad(const Tensor& x, std::int64_t axis, std::int64_t before, std::int64_t after,
           Border border = Border::zeros);
/// Reverses the order along an axis.
Tensor flip(const Tensor& x, std::int64_t axis);
/// Element i moves to i + shift, wrapping around. Along the batch, it wraps around the global batch.
Tensor roll(const Tensor& x, std::int64_t shift, std::int64_t axis);

}  // namespace lockstep
