// The ops that make, measure and rearrange tensors.

#include <algorithm>
#include <cmath>

#include "onnx_import/rules.h"

namespace lockstep::detail::inline libinterop::onnx_import {
namespace {

Value constant_node(const Call& call) {
  if (call.attributes.size() != 1) reject("expected one attribute, found ", call.attributes.size());
  const Call::Attribute& value = call.attributes.begin()->second;
  if (const auto* integer = std::get_if<std::int64_t>(&value))
    return constant(Array({}, std::vector{*integer}));
  if (const auto* integers = std::get_if<Dims>(&value))
    return constant(Array({std::ssize(*integers)}, *integers));
  if (const auto* number = std::get_if<double>(&value)) return constant(*number);
  return constant(call.get<Array>(call.attributes.begin()->first));
}

Value filled(const Call& call) {
  const Tensor value =
      call.has_attribute("value") ? reshape(constant(call.get<Array>("value")), {}) : constant(0);
  return broadcast_to(value, checked_shape(call.sizes_at(0)));
}

Value sizes_of(const Call& call) {
  const Shape shape = call[0].shape();
  const std::int64_t rank = std::ssize(shape);
  const auto bound = [&](const char* name, std::int64_t fallback) {
    const std::int64_t given = call.has_attribute(name) ? call.get(name) : fallback;
    return std::clamp<std::int64_t>(given < 0 ? given + rank : given, 0, rank);
  };
  Tensors sizes;
  for (std::int64_t axis = bound("start", 0); axis < bound("end", rank); ++axis) {
    sizes.push_back(shape[axis].batched() ? element_count({shape[axis]}, DType::int64)
                                          : constant(static_cast<double>(shape[axis].size()), DType::int64));
  }
  return sizes.empty() ? constant(Array(DType::int64, {0})) : stack(sizes, 0);
}

Value range(const Call& call) {
  const DType dtype = call[0].dtype();
  const double start = call.number_at(0), step = call.number_at(2);
  if (!is_floating(dtype) && start == 0 && step == 1) {
    if (const Shape count = call.sizes_at(1); count.size() == 1 && count[0].batched())
      return arange(count[0], dtype);
  }
  const double count = std::max(std::ceil((call.number_at(1) - start) / step), 0.0);
  if (!(count <= kLargestSize)) reject("the range is too long");
  return arange(static_cast<std::int64_t>(count), dtype) * step + start;
}

/// An exporter that fixes the batch size writes it as a number. The new axis that starts where the batch axis
/// did takes its place.
Tensor reshaped_at_fixed_batch(const Tensor& x, const Shape& wanted, std::int64_t batch) {
  const Dims from = dims_of(at_batch(x.shape(), batch));
  Shape shape = reshape(full(shape_of(from), 0), at_batch(wanted, batch)).shape();
  const std::int64_t outer = element_count(std::span(from).first(batch_axis(x.shape()).value()));
  for (std::int64_t before = 1; Dim& size : shape) {
    if (before == outer && size.size() % batch == 0) {
      size = Dim::batch(size.size() / batch);
      return reshape(x, shape);
    }
    before *= size.size();
  }
  reject("it mixes the rows of the fixed batch; export the network with a dynamic batch");
}

Value reshaped(const Call& call) {
  const Tensor x = call[0].plain();
  Shape shape = call.sizes_at(1);
  for (std::int64_t axis = 0; axis < std::ssize(shape); ++axis) {
    if (shape[axis] == Dim(0) && !call.flag("allowzero")) shape[axis] = x.dim(axis);
  }
  Shape known = shape;
  if (const auto open = std::ranges::find(known, Dim(-1)); open != known.end()) *open = 1;
  checked_shape(known);
  if (call.fixed_batch > 0 && has_batch_axis(x) && !batch_axis(shape))
    return reshaped_at_fixed_batch(x, shape, call.fixed_batch);
  return reshape(x, shape);
}

Value flattened_at_axis(const Call& call) {
  const Shape shape = call[0].shape();
  const std::int64_t axis =
      call.get("axis") == std::ssize(shape) ? std::ssize(shape) : resolve_axis(call.get("axis"), shape);
  const auto joined = [](const Shape& sizes) {
    const std::int64_t count = element_count(dims_of(at_batch(sizes, 1)));
    return batch_axis(sizes) ? Dim::batch(count) : Dim(count);
  };
  return reshape(call[0].plain(), {joined({shape.begin(), shape.begin() + axis}),
                                   joined({shape.begin() + axis, shape.end()})});
}

Value squeezed(const Call& call) {
  const Value& x = call[0];
  const std::optional<Axes> axes = call.list("axes", 1);
  if (axes) return x.like_without(squeeze(x.stored, x.places(*axes)), *axes);
  if (call.fixed_batch == 1 && has_batch_axis(x.stored)) reject("it removes the axis of the fixed batch");
  return squeeze(x.plain());
}

Value unsqueezed(const Call& call) {
  const Axes axes = call.list("axes", 1).value_or(Axes());
  Shape shape = call[0].shape();
  for (const std::int64_t axis : resolve_axes(axes, checked_shape(Shape(shape.size() + axes.size(), 1))))
    shape.insert(shape.begin() + axis, 1);
  return reshape(call[0].plain(), shape);
}

/// Nothing moves until an op needs it to.
Value transposed(const Call& call) {
  Axes order = first_axes(call[0].rank());
  if (!call.has_attribute("perm")) {
    std::ranges::reverse(order);
  } else if (std::ranges::is_permutation(call.get<Dims>("perm"), order)) {
    order = call.get<Dims>("perm");
  } else {
    reject(call.get<Dims>("perm"), " is no order of the axes of ", call[0].shape());
  }
  Axes layout = call[0].layout;
  for (std::int64_t& axis : layout) axis = std::ranges::find(order, axis) - order.begin();
  return {call[0].stored, layout};
}

Value expanded(const Call& call) {
  const Shape from = call[0].shape();
  Shape shape = call.sizes_at(1);
  for (std::size_t back = 1; back <= std::min(from.size(), shape.size()); ++back) {
    const Dim own = from[from.size() - back];
    Dim& size = shape[shape.size() - back];
    if (call.fixed_batch > 0 && size == Dim(own.at_batch(call.fixed_batch))) size = own;
  }
  shape = checked_shape(broadcast_shapes(from, checked_shape(shape)));
  return shape == from ? call[0] : broadcast_to(call[0].plain(), shape);
}

Value concatenated(const Call& call) {
  const auto batched =
      std::ranges::find_if(call.inputs, [](const Value& x) { return x && has_batch_axis(x.stored); });
  const Value& lead = batched == call.inputs.end() ? call[0] : *batched;
  const std::int64_t axis = lead.place(call.get("axis"));
  Tensors parts;
  for (std::size_t index = 0; index < call.inputs.size(); ++index) {
    const Tensor part = call[index].as(lead.layout);
    if (part.dim(axis) == Dim(0) && !(parts.empty() && index + 1 == call.inputs.size())) continue;
    // A constant of a batch of one, such as a class token, is for each row.
    Shape shape = part.shape();
    const std::optional<std::int64_t> rows = batch_axis(lead.stored.shape());
    if (call.fixed_batch == 1 && rows && rows != axis && shape[*rows] == Dim(1))
      shape[*rows] = lead.stored.dim(*rows);
    parts.push_back(broadcast_to(part, shape));
  }
  return lead.like(concat(parts, axis));
}

Values split_up(const Call& call) {
  const Value& x = call[0];
  const std::int64_t axis = x.place(call.get("axis")), length = x.stored.dim(axis).size();
  const auto count = static_cast<std::int64_t>(call.outputs);
  Dims even(count, ceil_div(length, count));
  even.back() = length - (count - 1) * even.front();
  Values parts;
  for (const Tensor& part : split_sizes(x.stored, shape_of(call.list("split", 1).value_or(even)), axis))
    parts.push_back(x.like(part));
  return parts;
}

Tensor sliced_axis(const Tensor& x, std::int64_t axis, Dim start, Dim end, std::int64_t step) {
  if (x.dim(axis).batched() || start.batched() || end.batched()) {
    if (start == Dim(0) && step == 1 && (end == x.dim(axis) || end == Dim(kLargestSize))) return x;
    if (step != 1 || !end.batched() || (!start.batched() && start != Dim(0)))
      reject("it slices by the batch size");
    return slice(x, axis, start, Dim::batch(end.factor() - start.factor()));
  }
  // Going backwards, ONNX brings a start before the axis to its first cell, where Python gives nothing.
  const std::int64_t first = step < 0 ? std::max(start.size(), -x.dim(axis).size()) : start.size();
  return strided_slice(x, axis, {first, end.size(), step});
}

Value sliced(const Call& call) {
  const auto bounds = [&](const char* name, std::size_t index) {
    return call.has_attribute(name) ? shape_of(call.get<Dims>(name)) : call.sizes_at(index, true);
  };
  const Shape starts = bounds("starts", 1), ends = bounds("ends", 2);
  const Axes axes = call.list("axes", 3).value_or(first_axes(std::ssize(starts)));
  const Dims steps = call.has(4) ? call.integers_at(4) : Dims(starts.size(), 1);
  if (ends.size() != starts.size() || axes.size() != starts.size() || steps.size() != starts.size())
    reject("its starts, ends, axes and steps differ in length");
  Tensor x = call[0].stored;
  for (std::size_t at = 0; at < axes.size(); ++at)
    x = sliced_axis(x, call[0].place(axes[at]), starts[at], ends[at], steps[at]);
  return call[0].like(x);
}

Value padded(const Call& call) {
  const Axes axes = call.has(3) ? call.integers_at(3) : first_axes(call[0].rank());
  const Dims pads = call.list("pads", 1).value_or(Dims());
  if (pads.size() != 2 * axes.size())
    reject("expected two pads for each of the axes ", axes, ", found ", pads);
  const auto& mode = call.get<std::string>("mode");
  const double value = call.has_attribute("value") ? call.get<double>("value")
                       : call.has(2)               ? call.number_at(2)
                                                   : 0;
  const Border border = mode == "edge" ? Border::edge : mode == "wrap" ? Border::wrap : Border::reflect;
  Tensor x = call[0].stored;
  for (std::size_t at = 0; at < axes.size(); ++at) {
    const std::int64_t axis = call[0].place(axes[at]), before = pads[at], after = pads[at + axes.size()];
    x = mode == "constant" ? with_margins(x, axis, before, after, value)
                           : pad(x, axis, before, after, border);
    checked_shape(x.shape());
  }
  return call[0].like(x);
}

Value tiled(const Call& call) {
  const Shape repeats = call.sizes_at(1), from = call[0].shape();
  if (repeats.size() != from.size()) reject("found the repeats ", repeats, " for ", from);
  Shape spread = from, whole = from;
  Dims counts(from.size(), 1);
  for (std::size_t axis = 0; axis < from.size(); ++axis) {
    if (repeats[axis].batched() && from[axis] == Dim(1)) {
      spread[axis] = whole[axis] = repeats[axis];
    } else {
      whole[axis] = from[axis].factor() * (counts[axis] = repeats[axis].size());
    }
  }
  checked_shape(whole);
  return tile(broadcast_to(call[0].plain(), spread), counts);
}

/// DepthToSpace and its inverse. In the mode DCR a block's place varies slower than the channel.
Value between_depth_and_space(const Call& call) {
  const Tensor x = call[0].as(channels_last(4));
  const std::int64_t block = call.get("blocksize");
  if (block < 1 || block > 1 << 10) reject("found the blocksize ", block);
  const auto swapped = [](const Tensor& images, std::int64_t outer) {
    const Tensor parted = reshape(images, {images.dim(0), images.dim(1), images.dim(2), outer, -1});
    return reshape(transpose(parted, {0, 1, 2, 4, 3}), images.shape());
  };
  const bool is_crd = call.has_attribute("mode") && call.get<std::string>("mode") == "CRD";
  if (call.op == "DepthToSpace")
    return {pixel_shuffle(is_crd ? x : swapped(x, block * block), block), channels_last(4)};
  return {swapped(pixel_unshuffle(x, block), x.dim(3).size()), channels_last(4)};
}

Value triangle(const Call& call) {
  const Tensor x = call[0].plain();
  const Tensor offsets = arange(x.dim(-1)) - expand_dims(arange(x.dim(-2)), 1);
  const Tensor diagonal = call.has(1) ? reshape(call[1].stored, {}) : constant(0, DType::int64);
  return select(call.flag("upper") ? less(offsets, diagonal) : greater(offsets, diagonal), 0, x);
}

}  // namespace

Tensor with_margins(Tensor x, std::int64_t axis, std::int64_t before, std::int64_t after, double value) {
  if (before == 0 && after == 0) return x;
  const std::int64_t first = std::max<std::int64_t>(-before, 0);
  x = slice(x, axis, first, x.dim(axis).size() - first + std::min<std::int64_t>(after, 0));
  before = std::max<std::int64_t>(before, 0);
  after = std::max<std::int64_t>(after, 0);
  if (value == 0) return pad(x, axis, before, after);
  const auto margin = [&](std::int64_t size) {
    Shape shape = x.shape();
    shape[axis] = size;
    return full(shape, value, x.dtype());
  };
  Tensors parts = {x};
  if (before > 0) parts.insert(parts.begin(), margin(before));
  if (after > 0) parts.push_back(margin(after));
  return concat(parts, axis);
}

Rules shape_rules() {
  return {{"Constant", constant_node, "value value_float value_floats value_int value_ints"},
          {"ConstantOfShape", filled, "value"},
          {"Shape", sizes_of, "start end"},
          {"Size", Rule::One([](const Call& call) { return element_count(call[0].shape(), DType::int64); })},
          {"Range", range, "stash_type"},
          {"Reshape", reshaped, "allowzero"},
          {"Flatten", flattened_at_axis, "axis"},
          {"Squeeze", squeezed, "axes"},
          {"Unsqueeze", unsqueezed, "axes"},
          {"Transpose", transposed, "perm"},
          {"Expand", expanded},
          {"Concat", concatenated, "axis"},
          {"Split", split_up, "axis split num_outputs"},
          {"Slice", sliced, "starts ends axes"},
          {"Pad", padded, "pads value mode=constant|reflect|edge|wrap"},
          {"Tile", tiled},
          {"DepthToSpace", between_depth_and_space, "blocksize mode=DCR|CRD"},
          {"SpaceToDepth", between_depth_and_space, "blocksize"},
          {"Trilu", triangle, "upper"}};
}

}  // namespace lockstep::detail::inline libinterop::onnx_import
