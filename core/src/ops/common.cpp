#include "ops/common.h"

namespace lockstep::detail::inline libcore {

Types FusedLikeInput::infer(const Types& inputs) const {
  require_floating(inputs.front());
  require_same_dtype(inputs);
  for (const TensorType& other : inputs) {
    if (broadcast_shapes(inputs.front().shape, other.shape) != inputs.front().shape) {
      reject("the shape ", other.shape, " does not broadcast to ", inputs.front().shape);
    }
  }
  return {inputs.front()};
}

BatchRule rowwise_unless_along_batch(const Node& node, std::int64_t axis) {
  return node.inputs.front().dim(axis).batched() ? BatchRule::mixes_rows : BatchRule::rowwise;
}

void require_floating(const TensorType& type) {
  if (!is_floating(type.dtype)) reject("expected a real-valued tensor, found ", type);
}

void refuse_bytes(std::string_view op, const Tensor& x) {
  if (x.dtype() == DType::uint8)
    reject_operands(op, {x}, "a total of uint8 would wrap round at 256; use cast()");
}

void require_images(std::string_view op, const Tensor& x) {
  if (x.rank() != 4)
    reject_operands(op, {x}, "expected an input of [batch, height, width, channels], found ", x.shape());
}

void require_same_dtype(std::span<const TensorType> types) {
  for (const TensorType& type : types) {
    if (type.dtype != types.front().dtype) {
      reject("expected tensors of one dtype, found ", types.front(), " and ", type, "; use cast()");
    }
  }
}

Tensor in_reverse_order(const Tensor& x) {
  if (is_floating(x.dtype())) return -x;
  if (x.dtype() == DType::boolean) return logical_not(x);
  return (x.dtype() == DType::uint8 ? 255 : -1) - x;  // negation would wrap around
}

Tensor sum_to(const Tensor& x, const Tensor& like) {
  const std::int64_t added = x.rank() - like.rank();
  Axes axes = first_axes(added);
  for (std::int64_t axis = added; axis < x.rank(); ++axis) {
    if (like.dim(axis - added) != x.dim(axis)) axes.push_back(axis);
  }
  // A reshape would part the sum from the loop that reads it.
  return added == 0 ? sum(x, axes, true) : reshape(sum(x, axes), like.shape());
}

double elements(const TensorType& type) { return static_cast<double>(elements_of(type.shape)); }

Tensors joined(std::initializer_list<Tensors> groups) {
  Tensors all;
  for (const Tensors& group : groups) all.insert(all.end(), group.begin(), group.end());
  return all;
}

}  // namespace lockstep::detail::inline libcore
