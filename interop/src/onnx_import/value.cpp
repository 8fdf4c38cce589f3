#include "onnx_import/value.h"

#include <algorithm>

#include "lockstep/detail/text.h"

namespace lockstep::detail::inline libinterop::onnx_import {
namespace {

Value with_rank(const Value& value, std::int64_t rank) {
  Shape shape = value.stored.shape();
  Axes layout = first_axes(rank - value.rank());
  shape.insert(shape.begin(), layout.size(), 1);
  for (const std::int64_t axis : value.layout) layout.push_back(axis + rank - value.rank());
  return {reshape(value.stored, shape), layout};
}

/// A bias of [1, 1, 1, channels] is no vector to the passes that fuse one.
Tensor without_leading_ones(const Tensor& x) {
  const Shape& shape = x.shape();
  return reshape(x, {std::ranges::find_if(shape, [](Dim size) { return size != Dim(1); }), shape.end()});
}

}  // namespace

Shape Value::shape() const {
  Shape sizes(layout.size());
  for (std::size_t at = 0; at < layout.size(); ++at) sizes[layout[at]] = stored.shape()[at];
  return sizes;
}

std::int64_t Value::place(std::int64_t axis) const {
  return std::ranges::find(layout, resolve_axis(axis, shape())) - layout.begin();
}

Axes Value::places(const Axes& axes) const {
  Axes found;
  for (const std::int64_t axis : axes) found.push_back(place(axis));
  return found;
}

Tensor Value::as(const Axes& order) const {
  if (order.size() != layout.size()) reject("expected a tensor of ", order.size(), " axes, found ", shape());
  const Axes from = places(order);
  Shape sizes;
  Axes moved;
  for (const std::int64_t axis : from) {
    if (sizes.emplace_back(stored.dim(axis)) != Dim(1)) moved.push_back(axis);
  }
  return std::ranges::is_sorted(moved) ? reshape(stored, sizes) : transpose(stored, from);
}

Value Value::like_without(Tensor result, const Axes& axes) const {
  const Axes gone = resolve_axes(axes, shape());
  Axes kept;
  for (const std::int64_t axis : layout) {
    if (!std::ranges::binary_search(gone, axis))
      kept.push_back(axis - (std::ranges::lower_bound(gone, axis) - gone.begin()));
  }
  return {std::move(result), kept};
}

Axes channels_last(std::int64_t rank) {
  if (rank < 2) reject("expected a tensor with a batch and channels, found ", rank, " axes");
  Axes order = first_axes(rank);
  std::rotate(order.begin() + 1, order.begin() + 2, order.end());
  return order;
}

Aligned::Aligned(const Values& values) {
  if (!std::ranges::all_of(values, [](const Value& value) { return static_cast<bool>(value); }))
    reject("an operand is missing");
  const auto weight = [](const Value& value) {
    return std::tuple(value.rank(), has_batch_axis(value.stored),
                      element_count(dims_of(at_batch(value.shape(), 1))));
  };
  const auto largest = std::ranges::max_element(values, {}, weight);
  layout = largest->layout;
  for (const Value& value : values) {
    const Tensor x = with_rank(value, largest->rank()).as(layout);
    tensors.push_back(value.rank() < largest->rank() && std::ranges::is_sorted(layout) ? value.plain()
                      : &value == &*largest || has_batch_axis(x) ? x
                                                                 : without_leading_ones(x));
  }
}

}  // namespace lockstep::detail::inline libinterop::onnx_import
