// The functions that move elements by means of the ops of reshaping.cpp, slicing.cpp and along_axis.cpp.

#include <algorithm>
#include <ranges>

#include "lockstep/detail/ops/along_axis.h"
#include "ops/common.h"

namespace lockstep {

using detail::axis_in;
using detail::reject_operands;

Tensor squeeze(const Tensor& x) {
  Shape shape = x.shape();
  std::erase(shape, Dim(1));
  return reshape(x, shape);
}

Tensor squeeze(const Tensor& x, const Axes& axes) {
  const Axes own =
      detail::check_operands("squeeze", {x}, [&] { return detail::resolve_axes(axes, x.shape()); });
  Shape shape = x.shape();
  for (const std::int64_t axis : std::views::reverse(own)) {
    if (shape[axis] != Dim(1))
      reject_operands("squeeze", {x}, "cannot squeeze axis ", axis, " of ", x.shape());
    shape.erase(shape.begin() + axis);
  }
  return reshape(x, shape);
}

Tensor tile(const Tensor& x, const Dims& repeats) {
  Tensor result = x;
  while (result.rank() < std::ssize(repeats)) result = expand_dims(result, 0);
  for (std::int64_t axis = result.rank() - std::ssize(repeats); const std::int64_t count : repeats) {
    if (count < 1) reject_operands("tile", {x}, "expected repeats of 1 or more, found ", repeats);
    if (result.dim(axis).batched()) {
      result = concat(Tensors(count, result), axis);
    } else if (count > 1) {
      Shape copies = result.shape(), merged = result.shape();
      copies.insert(copies.begin() + axis, count);
      merged[axis] = count * merged[axis].size();
      result = reshape(broadcast_to(expand_dims(result, axis), copies), merged);
    }
    ++axis;
  }
  return result;
}

Tensor stack(const Tensors& parts, std::int64_t axis) {
  if (parts.empty()) detail::reject("stack: expected at least one tensor");
  Tensors expanded;
  expanded.reserve(parts.size());
  for (const Tensor& part : parts) {
    if (part.shape() != parts.front().shape())
      reject_operands("stack", {parts.front(), part}, "cannot stack ", parts.front().shape(), " and ",
                      part.shape());
    expanded.push_back(expand_dims(part, axis));
  }
  return concat(expanded, axis);
}

Tensors split(const Tensor& x, std::int64_t count, std::int64_t axis) {
  const Dim length = x.dim(axis_in("split", x, axis));
  if (count < 1 || length.factor() % count != 0)
    reject_operands("split", {x}, "cannot cut axis ", axis, " of ", x.shape(), " into ", count,
                    " equal parts");
  const std::int64_t size = length.factor() / count;
  return split_sizes(x, Shape(count, length.batched() ? Dim::batch(size) : Dim(size)), axis);
}

Tensors split_sizes(const Tensor& x, const Shape& sizes, std::int64_t axis) {
  const Dim length = x.dim(axis_in("split", x, axis));
  const auto in_units = [&](std::int64_t count) { return length.batched() ? Dim::batch(count) : Dim(count); };
  std::int64_t total = 0;
  for (const Dim size : sizes) total += size.factor();
  if (total != length.factor() ||
      !std::ranges::all_of(sizes, [&](Dim size) { return size == in_units(size.factor()); }))
    reject_operands("split", {x}, "the sizes ", sizes, " do not add up to axis ", axis, " of ", x.shape());
  Tensors parts;
  parts.reserve(sizes.size());
  for (std::int64_t start = 0; const Dim size : sizes) {
    parts.push_back(slice(x, axis, in_units(start), size));
    start += size.factor();
  }
  return parts;
}

Tensor strided_slice(const Tensor& x, std::int64_t axis, const SliceRange& range) {
  axis = axis_in("strided_slice", x, axis);
  if (range.step == 0) reject_operands("strided_slice", {x}, "expected a step other than 0");
  if (!range.start && !range.stop && (range.step == 1 || range.step == -1))
    return range.step == 1 ? x : flip(x, axis);
  if (x.dim(axis).batched())
    reject_operands("strided_slice", {x}, "axis ", axis, " of ", x.shape(),
                    " is the batch; use slice() or split()");
  const std::int64_t size = x.dim(axis).size();
  const std::int64_t step = std::clamp(range.step, -size - 1, size + 1);
  // Going backwards, the ends of the axis are size - 1 and -1.
  const std::int64_t lowest = step < 0 ? -1 : 0, highest = size + lowest;
  const auto place = [&](std::optional<std::int64_t> bound, std::int64_t otherwise) {
    return bound ? std::clamp(*bound < 0 ? *bound + size : *bound, lowest, highest) : otherwise;
  };
  const std::int64_t start = place(range.start, step < 0 ? highest : lowest);
  const std::int64_t stop = place(range.stop, step < 0 ? lowest : highest);
  if (step == 1) return slice(x, axis, start, std::max<std::int64_t>(stop - start, 0));
  return detail::take(
      x, arange(static_cast<double>(start), static_cast<double>(stop), static_cast<double>(step)), axis);
}

Tensor pixel_shuffle(const Tensor& x, std::int64_t factor) {
  detail::require_images("pixel_shuffle", x);
  const std::int64_t channels = x.dim(3).size();
  if (factor < 1 || channels % factor != 0 || channels / factor % factor != 0)
    reject_operands("pixel_shuffle", {x}, "expected a factor whose square divides the ", channels,
                    " channels, found ", factor);
  const Dim kept = channels / factor / factor;
  const Tensor blocks = reshape(x, {x.dim(0), x.dim(1), x.dim(2), kept, factor, factor});
  return reshape(transpose(blocks, {0, 1, 4, 2, 5, 3}),
                 {x.dim(0), x.dim(1).size() * factor, x.dim(2).size() * factor, kept});
}

Tensor pixel_unshuffle(const Tensor& x, std::int64_t factor) {
  detail::require_images("pixel_unshuffle", x);
  if (factor < 1 || x.dim(1).size() % factor != 0 || x.dim(2).size() % factor != 0)
    reject_operands("pixel_unshuffle", {x}, "expected a factor that divides the height and width of ",
                    x.shape(), ", found ", factor);
  const Dim height = x.dim(1).size() / factor, width = x.dim(2).size() / factor;
  const Tensor blocks = reshape(x, {x.dim(0), height, factor, width, factor, x.dim(3)});
  return reshape(transpose(blocks, {0, 1, 3, 5, 2, 4}),
                 {x.dim(0), height, width, x.dim(3).size() * factor * factor});
}

}  // namespace lockstep
