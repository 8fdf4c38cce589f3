// A tensor of an ONNX graph. ONNX has its channels first and Lockstep's kernels have them last, so a value
// keeps its axes in whichever order it was computed in, until an op needs another.
#pragma once

#include <memory>
#include <vector>

#include "lockstep/detail/node.h"
#include "lockstep/ops.h"

namespace lockstep::detail::inline libinterop::onnx_import {

struct AttentionSoFar;

struct Value {
  Value() = default;
  Value(const Tensor& tensor) : stored(tensor), layout(first_axes(tensor.rank())) {}
  Value(Tensor tensor, Axes order) : stored(std::move(tensor)), layout(std::move(order)) {}

  explicit operator bool() const { return static_cast<bool>(stored); }
  DType dtype() const { return stored.dtype(); }
  std::int64_t rank() const { return stored.rank(); }
  /// In ONNX's order.
  Shape shape() const;
  /// Where `stored` has an axis. A negative axis counts from the end.
  std::int64_t place(std::int64_t axis) const;
  Axes places(const Axes& axes) const;

  /// The tensor whose axes are these of the value.
  Tensor as(const Axes& order) const;
  Tensor plain() const { return as(first_axes(rank())); }
  /// A result whose axes are in the same order.
  Value like(Tensor result) const { return {std::move(result), layout}; }
  /// A result that lacks some of the axes.
  Value like_without(Tensor result, const Axes& axes) const;

  Tensor stored;
  Axes layout;             ///< the value's axis that each axis of `stored` is
  bool is_static = false;  ///< whether it follows from shapes and constants alone
  std::shared_ptr<const AttentionSoFar> attention;
};
using Values = std::vector<Value>;

/// 0, 2, 3, ..., 1.
Axes channels_last(std::int64_t rank);

/// Operands that broadcast together, in the layout of the largest.
struct Aligned {
  explicit Aligned(const Values& values);
  const Tensor& operator[](std::size_t index) const { return tensors.at(index); }
  Value result(Tensor tensor) const { return {std::move(tensor), layout}; }

  Tensors tensors;
  Axes layout;
};

}  // namespace lockstep::detail::inline libinterop::onnx_import
