// The ops that read, write and order by position.

#include "lockstep/detail/ops/patterns.h"
#include "onnx_import/rules.h"

namespace lockstep::detail::inline libinterop::onnx_import {
namespace {

/// As int64. A negative position counts from the end.
Tensor from_the_front(const Tensor& positions, Dim size) {
  if (is_floating(positions.dtype())) reject("expected integers as positions, found ", type_of(positions));
  const Tensor wide = cast(positions, DType::int64);
  return select(less(wide, 0), wide + element_count({size}, DType::int64), wide);
}

Value gathered(const Call& call) {
  const Value& data = call[0];
  const std::int64_t axis = resolve_axis(call.get("axis"), data.shape());
  const Dim size = data.shape()[axis];
  if (call[1].rank() == 0 && !size.batched() && call.try_constant(1)) {
    const std::int64_t at = call.integers_at(1).front(), place = data.place(axis);
    return data.like_without(squeeze(slice(data.stored, place, at < 0 ? at + size.size() : at, 1), {place}),
                             {axis});
  }
  const Tensor positions = from_the_front(call[1].plain(), size);
  Shape shape = data.shape();
  shape.insert(shape.erase(shape.begin() + axis), positions.shape().begin(), positions.shape().end());
  checked_shape(shape);
  if (axis == 0) return gather(data.plain(), positions);
  const std::int64_t count = element_count(dims_of(at_batch(positions.shape(), 1)));
  Shape line(data.rank(), 1);
  line[axis] = has_batch_axis(positions) ? Dim::batch(count) : Dim(count);
  return reshape(take_along_axis(data.plain(), reshape(positions, line), axis), shape);
}

/// The positions of GatherElements may cover only the start of the other axes, where ours would broadcast.
Value gathered_elements(const Call& call) {
  Tensor x = call[0].plain();
  const std::int64_t axis = resolve_axis(call.get("axis"), x.shape());
  const Tensor positions = from_the_front(call[1].as(first_axes(x.rank())), x.dim(axis));
  for (std::int64_t other = 0; other < x.rank(); ++other) {
    if (other != axis) x = slice(x, other, 0, positions.dim(other));
  }
  return take_along_axis(x, positions, axis);
}

Tensor scattered(const Call& call, const Tensor& x, const Tensor& positions, const Tensor& updates,
                 std::int64_t axis) {
  const bool adds = call.has_attribute("reduction") && call.get<std::string>("reduction") == "add";
  return (adds ? scatter_add : scatter)(x, positions, updates, axis);
}

Value scattered_elements(const Call& call) {
  const Tensor x = call[0].plain();
  const std::int64_t axis = resolve_axis(call.get("axis"), x.shape());
  const Tensor positions = from_the_front(call[1].as(first_axes(x.rank())), x.dim(axis));
  Shape whole = x.shape();
  whole[axis] = positions.dim(axis);
  if (positions.shape() != whole)
    reject("its indices ", positions.shape(), " cover only a part of ", x.shape());
  return scattered(call, x, positions, call[2].plain(), axis);
}

/// The first axes of `x` as one, and the places along it that the last axis of `indices` names.
struct Rows {
  Rows(const Tensor& x, const Tensor& indices) {
    const std::int64_t depth = indices.dim(-1).size();
    if (depth < 1 || depth > x.rank()) reject("the indices ", indices.shape(), " do not go with ", x.shape());
    Shape shape(x.shape().begin() + depth, x.shape().end());
    shape.insert(shape.begin(), -1);
    table = reshape(x, shape);
    for (std::int64_t axis = 0; axis < depth; ++axis) {
      Tensor own = from_the_front(squeeze(slice(indices, -1, axis, 1), {-1}), x.dim(axis));
      if (!x.dim(axis).batched()) own = checked_ids(own, x.dim(axis).size());
      places = axis == 0 ? own : places * element_count({x.dim(axis)}, DType::int64) + own;
    }
  }

  Tensor table, places;
};

Value gathered_rows(const Call& call) {
  const Rows rows(call[0].plain(), call[1].plain());
  return gather(rows.table, rows.places);
}

Value scattered_rows(const Call& call) {
  const Rows rows(call[0].plain(), call[1].plain());
  const Tensor places = reshape(rows.places, {-1, 1});
  const Tensor updates = reshape(call[2].plain(), {places.dim(0), -1});
  return reshape(scattered(call, reshape(rows.table, {rows.table.dim(0), -1}), places, updates, 0),
                 call[0].shape());
}

Values largest(const Call& call) {
  const Value& x = call[0];
  const std::int64_t axis = x.place(call.get("axis"));
  const Dims count = call.has_attribute("k") ? Dims{call.get("k")} : call.integers_at(1);
  if (count.size() != 1) reject("expected one k, found ", count);
  const bool descending = !call.has_attribute("largest") || call.flag("largest");
  const Tensor positions = slice(argsort(x.stored, axis, descending), axis, 0, count.front());
  return {x.like(take_along_axis(x.stored, positions, axis)), x.like(positions)};
}

Value position_of_extreme(const Call& call) {
  const Value& x = call[0];
  const std::int64_t axis = x.place(call.get("axis"));
  const auto find = call.op == "ArgMax" ? argmax : argmin;
  const Tensor found = call.flag("select_last_index") ? static_cast<double>(x.stored.dim(axis).size() - 1) -
                                                            find(flip(x.stored, axis), axis)
                                                      : find(x.stored, axis);
  return call.flag("keepdims") ? x.like(expand_dims(found, axis)) : x.like_without(found, {call.get("axis")});
}

}  // namespace

Rules index_rules() {
  return {{"Gather", gathered, "axis"},
          {"GatherElements", gathered_elements, "axis"},
          {"GatherND", gathered_rows},
          {"ScatterElements", scattered_elements, "axis reduction=none|add"},
          {"ScatterND", scattered_rows, "reduction=none|add"},
          {"TopK", largest, "axis k largest sorted"},
          {"ArgMax", position_of_extreme, "axis keepdims select_last_index"},
          {"ArgMin", position_of_extreme, "axis keepdims select_last_index"}};
}

}  // namespace lockstep::detail::inline libinterop::onnx_import
