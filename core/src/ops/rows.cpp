#include "lockstep/detail/ops/rows.h"

#include <algorithm>

#include "ops/common.h"
#include "ops/prefetch.h"

namespace lockstep::detail::inline libcore {
namespace {

std::span<const std::int64_t> ids_in(const View& ids) {
  return {ids.as<std::int64_t>(), static_cast<std::size_t>(ids.size())};
}

std::size_t row_bytes(const View& table) {
  return element_count(table.dims.subspan(1)) * size_of(table.dtype);
}

std::byte* row_at(const View& table, std::int64_t id, std::size_t bytes) {
  if (id < 0 || id >= table.dims[0])
    reject("found the id ", id, " for a table of ", counted(table.dims[0], "row"));
  return table.data + id * bytes;
}

void require_ids(const TensorType& ids) {
  if (ids.dtype != DType::int64 || batch_axis_count(ids.shape) > 1)
    reject("expected int64 ids with one batch axis at most, found ", ids);
}

/// The type of the rows of `table` that `ids` name.
TensorType rows_type(const TensorType& table, const TensorType& ids) {
  require_ids(ids);
  if (table.shape.empty() || batch_axis(table.shape))
    reject("expected a table of a fixed size, found ", table);
  TensorType rows{table.dtype, ids.shape};
  rows.shape.insert(rows.shape.end(), table.shape.begin() + 1, table.shape.end());
  return rows;
}

/// The row at `position`, counting through all pairs of (ids, rows).
template <class T>
const T* given_row(std::span<const View> pairs, std::int64_t position, std::int64_t width) {
  for (; position >= pairs[0].size(); pairs = pairs.subspan(2)) position -= pairs[0].size();
  return pairs[1].as<T>() + position * width;
}

/// Sorts keys of (id, position) in the memory of the merged ids, which then overwrite them from the front.
template <class T>
void merge(std::span<const View> pairs, const View& ids, const View& sums) {
  const std::int64_t count = ids.size();
  const std::int64_t width = element_count(sums.dims.subspan(1));
  auto* const keys = ids.as<std::int64_t>();
  std::int64_t used = 0;
  for (std::int64_t pair = 0, position = 0; pair < std::ssize(pairs); pair += 2) {
    for (const std::int64_t id : ids_in(pairs[pair])) {
      if (id != kNoRow) keys[used++] = id * count + position;
      ++position;
    }
  }
  std::sort(keys, keys + used);

  std::fill_n(sums.as<T>(), sums.size(), T{});
  std::int64_t distinct = 0;
  for (std::int64_t at = 0; at < used; ++at) {
    const std::int64_t id = keys[at] / count;
    const T* row = given_row<T>(pairs, keys[at] % count, width);
    if (distinct == 0 || keys[distinct - 1] != id) keys[distinct++] = id;
    T* sum = sums.as<T>() + (distinct - 1) * width;
    std::transform(sum, sum + width, row, sum, std::plus<T>());
  }
  std::fill(keys + distinct, keys + count, kNoRow);
}

}  // namespace

void register_rows(OpRegistry& registry) { registry.add<MergeRows, ReadRows, WriteRows>(); }

Types MergeRows::infer(const Types& inputs) const {
  if (inputs.empty() || inputs.size() % 2 != 0) reject("expected pairs of ids and rows");
  require_floating(inputs[1]);
  const bool batched = batch_axis(inputs[0].shape).has_value();
  const Shape& first = inputs[1].shape;
  TensorType merged{inputs[1].dtype, {1}};
  merged.shape.insert(merged.shape.end(),
                      first.begin() + std::min(std::ssize(inputs[0].shape), std::ssize(first)), first.end());
  std::int64_t count = 0;
  for (std::size_t pair = 0; pair < inputs.size(); pair += 2) {
    const TensorType& ids = inputs[pair];
    if (inputs[pair + 1] != rows_type(merged, ids) || batch_axis(ids.shape).has_value() != batched)
      reject("the rows ", inputs[pair + 1], " of the ids ", ids, " do not go with ", inputs[1]);
    count += element_count(dims_of(at_batch(ids.shape, 1)));
  }
  merged.shape[0] = batched ? Dim::batch(count) : Dim(count);
  return {{DType::int64, {merged.shape[0]}}, merged};
}

double MergeRows::flops(const Node& node) const { return elements(node.types[1]); }

void MergeRows::evaluate(const KernelArgs& args) const {
  if (args.outputs[1].dtype == DType::float32) {
    merge<float>(args.inputs, args.outputs[0], args.outputs[1]);
  } else {
    merge<double>(args.inputs, args.outputs[0], args.outputs[1]);
  }
}

Types ReadRows::infer(const Types& inputs) const { return {rows_type(inputs[0], inputs[1])}; }

void ReadRows::evaluate(const KernelArgs& args) const {
  const View& table = args.inputs[0];
  const std::size_t bytes = row_bytes(table);
  const std::span ids = ids_in(args.inputs[1]);
  std::byte* row = args.outputs[0].data;
  for (std::size_t at = 0; at < ids.size(); ++at, row += bytes) {
    if (at + kPrefetchedRows < ids.size()) prefetch_row(table, ids[at + kPrefetchedRows], bytes);
    if (ids[at] == kNoRow) {
      std::fill_n(row, bytes, std::byte{});
    } else {
      std::copy_n(row_at(table, ids[at], bytes), bytes, row);
    }
  }
}

Types WriteRows::infer(const Types& inputs) const {
  const TensorType expected = rows_type(inputs[0], inputs[1]);
  if (inputs[2] != expected) reject("expected rows of ", expected, ", found ", inputs[2]);
  return {inputs[0]};
}

void WriteRows::evaluate(const KernelArgs& args) const {
  const View& table = args.outputs[0];
  if (table.data != args.inputs[0].data) std::copy_n(args.inputs[0].data, table.bytes(), table.data);
  const std::size_t bytes = row_bytes(table);
  const std::byte* row = args.inputs[2].data;
  for (const std::int64_t id : ids_in(args.inputs[1])) {
    if (id != kNoRow) std::copy_n(row, bytes, row_at(table, id, bytes));
    row += bytes;
  }
}

Rows merge_rows(const std::vector<Rows>& parts) {
  Tensors inputs;
  for (const Rows& part : parts) inputs.insert(inputs.end(), {part.ids, part.values});
  const Tensors merged = detail::apply(std::make_shared<const MergeRows>(), std::move(inputs));
  return {merged[0], merged[1]};
}

Tensor read_rows(const Tensor& table, const Tensor& ids) { return apply_one(ReadRows(), {table, ids}); }

Tensor write_rows(const Tensor& table, const Rows& rows) {
  return apply_one(WriteRows(), {table, rows.ids, rows.values});
}

std::optional<Rows> rows_of_gradient(const Tensor& gradient) {
  std::vector<Rows> parts;
  for (Tensors terms = {gradient}; !terms.empty();) {
    const Node& term = Node::of(terms.back());
    terms.pop_back();
    if (term.types[0] != type_of(gradient)) return std::nullopt;
    if (term.op->primitive() == Primitive::add) {
      terms.insert(terms.end(), term.inputs.begin(), term.inputs.end());
    } else if (term.op_as<ScatterAdd>()) {
      parts.push_back({term.inputs[0], term.inputs[1]});
    } else {
      return std::nullopt;
    }
  }
  const auto all_have = [&](std::int64_t batch_axes) {
    return std::ranges::all_of(
        parts, [&](const Rows& part) { return batch_axis_count(part.ids.shape()) == batch_axes; });
  };
  if (!all_have(0) && !all_have(1)) return std::nullopt;
  return merge_rows(parts);
}

}  // namespace lockstep::detail::inline libcore
