#include <algorithm>
#include <functional>
#include <numeric>

#include "lockstep/detail/shapes.h"
#include "lockstep/detail/text.h"

namespace lockstep {

std::int64_t Dim::size() const {
  if (batched_) detail::reject("expected a fixed dimension, found ", *this, ", which follows the batch size");
  return factor_;
}

std::int64_t element_count(std::span<const std::int64_t> dims) {
  return std::accumulate(dims.begin(), dims.end(), std::int64_t{1}, std::multiplies());
}

std::string to_string(Dim dim) {
  if (!dim.batched()) return detail::cat(dim.factor());
  return dim.factor() == 1 ? "B" : detail::cat(dim.factor(), 'B');
}

std::string to_string(const Shape& shape) { return detail::cat('[', detail::join(shape), ']'); }
std::string to_string(const Dims& dims) { return detail::list_text(dims); }

namespace detail::inline libcore {

std::string to_string(const TensorType& type) { return cat(type.dtype, ' ', type.shape); }

std::size_t byte_size(const TensorType& type) {
  return element_count(dims_of(type.shape)) * size_of(type.dtype);
}

Dims dims_of(const Shape& shape) {
  Dims dims;
  for (const Dim dim : shape) dims.push_back(dim.size());
  return dims;
}

Shape shape_of(std::span<const std::int64_t> dims) { return {dims.begin(), dims.end()}; }

Shape at_batch(Shape shape, std::int64_t batch) {
  for (Dim& dim : shape) dim = dim.at_batch(batch);
  return shape;
}

std::int64_t batch_axis_count(const Shape& shape) { return std::ranges::count_if(shape, &Dim::batched); }

std::optional<std::int64_t> batch_axis(const Shape& shape) {
  const auto found = std::ranges::find_if(shape, &Dim::batched);
  if (found == shape.end()) return std::nullopt;
  return found - shape.begin();
}

std::int64_t resolve_axis(std::int64_t axis, const Shape& shape) {
  const std::int64_t rank = std::ssize(shape);
  if (axis < -rank || axis >= rank) reject("a tensor of shape ", shape, " has no axis ", axis);
  return axis < 0 ? axis + rank : axis;
}

Axes resolve_axes(Axes axes, const Shape& shape) {
  for (std::int64_t& axis : axes) axis = resolve_axis(axis, shape);
  std::ranges::sort(axes);
  if (std::ranges::adjacent_find(axes) != axes.end()) reject("an axis is repeated in ", axes);
  return axes;
}

Axes first_axes(std::int64_t count) {
  Axes axes(count);
  std::iota(axes.begin(), axes.end(), 0);
  return axes;
}

Shape broadcast_shapes(const Shape& a, const Shape& b) {
  if (a.size() < b.size()) return broadcast_shapes(b, a);
  Shape result = a;
  for (std::size_t axis = 0; axis < b.size(); ++axis) {
    Dim& dim = result[a.size() - b.size() + axis];
    if (dim == Dim(1)) dim = b[axis];
    if (dim != b[axis] && b[axis] != Dim(1)) reject("the shapes ", a, " and ", b, " do not broadcast");
  }
  return result;
}

AxisSplit split_around(std::span<const std::int64_t> dims, std::int64_t axis, std::int64_t axis_count) {
  return {element_count(dims.first(axis)), element_count(dims.subspan(axis, axis_count)),
          element_count(dims.subspan(axis + axis_count))};
}

Strides broadcast_strides(std::span<const std::int64_t> dims, std::size_t rank) {
  Strides strides{};
  std::int64_t stride = 1;
  for (std::size_t back = 1; back <= dims.size(); ++back) {
    const std::int64_t dim = dims[dims.size() - back];
    strides[rank - back] = dim == 1 ? 0 : stride;
    stride *= dim;
  }
  return strides;
}

std::int64_t strided_offset(std::int64_t index, std::span<const std::int64_t> dims, const Strides& strides) {
  std::int64_t offset = 0;
  for (std::size_t axis = dims.size(); axis-- > 0; index /= dims[axis]) {
    offset += index % dims[axis] * strides[axis];
  }
  return offset;
}

}  // namespace detail::inline libcore
}  // namespace lockstep
