// Arithmetic on shapes, for shape rules and kernels.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <string>

#include "lockstep/dtype.h"
#include "lockstep/shape.h"

namespace lockstep::detail::inline libcore {

inline constexpr int kMaxRank = 8;

struct TensorType {
  DType dtype = DType::float32;
  Shape shape;

  bool operator==(const TensorType&) const = default;
};

using lockstep::to_string;  // the next overload would hide it
std::string to_string(const TensorType& type);
/// Throws if the shape depends on the batch size.
std::size_t byte_size(const TensorType& type);

/// Throws if the shape depends on the batch size.
Dims dims_of(const Shape& shape);
Shape shape_of(std::span<const std::int64_t> dims);
Shape at_batch(Shape shape, std::int64_t batch);

std::int64_t batch_axis_count(const Shape& shape);
std::optional<std::int64_t> batch_axis(const Shape& shape);

/// The axis as an index from the front. Throws if the shape has no such axis.
std::int64_t resolve_axis(std::int64_t axis, const Shape& shape);
/// Applies resolve_axis() to each axis, and sorts them. Throws on a repeated axis.
Axes resolve_axes(Axes axes, const Shape& shape);
/// 0, 1, ..., count - 1.
Axes first_axes(std::int64_t count);

Shape broadcast_shapes(const Shape& a, const Shape& b);

/// An array seen as [outer, extent, inner] around some adjacent axes.
struct AxisSplit {
  std::int64_t outer, extent, inner;
};
AxisSplit split_around(std::span<const std::int64_t> dims, std::int64_t axis, std::int64_t axis_count = 1);

using Strides = std::array<std::int64_t, kMaxRank>;
/// The row-major strides of `dims`, aligned to the last of `rank` axes, and 0 where it would broadcast.
Strides broadcast_strides(std::span<const std::int64_t> dims, std::size_t rank);
/// The offset under `strides` of the element with row-major `index` in an array of `dims`.
std::int64_t strided_offset(std::int64_t index, std::span<const std::int64_t> dims, const Strides& strides);

constexpr std::int64_t ceil_div(std::int64_t a, std::int64_t b) { return (a + b - 1) / b; }

}  // namespace lockstep::detail::inline libcore
