#include "compiler/sharded_ops.h"

#include "lockstep/detail/ops/batch_sum.h"
#include "lockstep/detail/ops/reductions.h"
#include "lockstep/detail/ops/rows.h"
#include "lockstep/ops.h"
#include "ops/exact_sum.h"

namespace lockstep::detail::inline libcore {
namespace {

/// A view or a broadcast stores the shape of its result, so it is rebuilt for the part's shape.
Tensor elementwise_on(const Node& node, const Tensors& parts, const Shape& shape) {
  const bool keeps_values = node.op->kind() == OpKind::view || (node.op->primitive() == Primitive::copy &&
                                                                parts[0].dtype() == node.types[0].dtype);
  return keeps_values ? broadcast_to(parts[0], shape) : detail::apply(node.op, parts).front();
}

/// The ids counted from the first of `rows`, and kNoRow for those outside.
Tensor own_ids(const Tensor& ids, RowRange rows) {
  const Tensor shifted = cast(ids, DType::int64) - static_cast<double>(rows.begin);
  const auto none = static_cast<double>(kNoRow);
  return select(less(shifted, static_cast<double>(rows.size())), maximum(shifted, none), none);
}

}  // namespace

Tensor on_shares(const Node& node, LocalTensors& locals) {
  Tensors parts;
  for (const Tensor& input : node.inputs) {
    const bool is_scalar = element_count(dims_of(input.shape())) == 1;
    parts.push_back(is_scalar ? reshape(locals.whole(input), {}) : locals.share(input));
  }
  return elementwise_on(node, parts, {locals.share_range(node.output(0)).size()});
}

Tensor on_table_rows(const Node& node, LocalTensors& locals, Rank rank) {
  const Shape& table = node.types[0].shape;
  const RowRange rows = rank.rows(table[0].size());
  Shape shape = table;
  shape.front() = rows.size();
  const auto rows_from = [&](std::size_t ids) {
    return Rows{own_ids(locals.whole(node.inputs[ids]), rows), locals.whole(node.inputs[ids + 1])};
  };
  if (node.op_as<WriteRows>()) return write_rows(locals.table_rows(node.inputs[0]), rows_from(1));
  if (const auto* sum = node.op_as<BatchSum>()) {
    const auto scatter = std::make_shared<ScatterAdd>();
    scatter->table = shape;
    Tensors inputs;
    for (std::size_t ids = 0; ids < node.inputs.size(); ids += 2) {
      const Rows own = rows_from(ids);
      inputs.insert(inputs.end(), {own.ids, own.values});
    }
    return detail::apply(sum->of(scatter)->bind({sum->split().batch()}), std::move(inputs)).front();
  }
  if (node.op_as<ScatterAdd>()) {
    const Rows merged = merge_rows({rows_from(0)});
    return write_rows(full(shape, 0, node.types[0].dtype), merged);
  }
  Tensors parts;
  for (const Tensor& input : node.inputs) {
    const bool has_rows = input.rank() == std::ssize(table) && input.dim(0) == table[0];
    parts.push_back(has_rows ? locals.table_rows(input) : locals.whole(input));
  }
  return elementwise_on(node, parts, shape);
}

Tensor own_rows_looked_up(const Node& node, LocalTensors& locals, Rank rank) {
  const Tensor& table = node.inputs[0];
  const Tensor ids = own_ids(locals.whole(node.inputs[1]), rank.rows(table.dim(0).size()));
  return read_rows(locals.table_rows(table), ids);
}

Tensor reduce_part(const Node& node, const Tensor& part) {
  if (is_exact_sum(node)) return exact_sum(part);
  const bool sums = node.op_as<Reduction>()->combiner() == Combiner::sum;
  return reshape(sums ? sum(part) : max(part, first_axes(part.rank())), node.types[0].shape);
}

}  // namespace lockstep::detail::inline libcore
