// Ops that group the rows of the global batch. Once the batch size is known they become sums and look-ups by
// constant ids, so no back end needs a kernel for them.

#include "lockstep/detail/ops/virtual_batches.h"

#include <algorithm>

#include "lockstep/detail/graph.h"
#include "lockstep/detail/half.h"
#include "lockstep/detail/ops/batch_sum.h"
#include "lockstep/detail/ops/rows.h"
#include "ops/common.h"

namespace lockstep::detail::inline libcore {
namespace {

Tensor id_constant(const Dims& ids) { return constant(Array({std::ssize(ids)}, ids)); }

OpPtr sum_by_id(const Tensor& x, std::int64_t count) {
  const auto op = std::make_shared<ScatterAdd>();
  op->table = x.shape();
  op->table.front() = count;
  return op;
}

/// Replaces each row by the mean of the rows with its id. `known` has the ids' values, ascending from 0.
/// `summing` is a sum_by_id(), or a BatchSum of one.
Tensor mean_by_id(const Tensor& ids, const Tensor& x, const Dims& known, const OpPtr& summing) {
  Dims dims(x.rank(), 1);
  dims.front() = known.back() + 1;
  Array counts(DType::float64, dims);
  for (const std::int64_t id : known) ++counts.values<double>()[id];
  // In float32 a sum would lose a small spread around a large mean.
  const Tensor sums = detail::apply(summing, {ids, cast(x, DType::float64)}).front();
  return apply_one(Gather(), {cast(sums / constant(std::move(counts)), x.dtype()), ids});
}

/// The base of ops that hold an id for each row of the global batch. bind() keeps the ids of the rank's rows.
template <class Self>
struct WithRowIds : OpOf<Self, Rowwise> {
  Dim rows;
  Dims ids;
  Binding binding{0};
  static void fields(auto& op, const auto& visit) {
    visit("rows", op.rows);
    visit("ids", op.ids);
  }

  OpKind kind() const override { return OpKind::fused; }
  OpPtr bind(const Binding& own) const override {
    const auto op = this->bound_copy(own);
    const auto first = ids.begin() + (rows.batched() ? own.first_row * rows.factor() : 0);
    op->ids.assign(first, first + op->rows.size());
    op->binding = own;
    return op;
  }
};

struct RowIds final : WithRowIds<RowIds> {
  static constexpr std::string_view kName = "row_ids";
  Types infer(const Types& /*inputs*/) const override { return {{DType::int64, {rows}}}; }
  Tensors expand(const Tensors& /*inputs*/) const override { return {id_constant(ids)}; }

  static Tensor of(Dim row_count, Dims row_ids) {
    RowIds op;
    op.rows = row_count;
    op.ids = std::move(row_ids);
    return apply_one(std::move(op), {});
  }
};

/// The virtual batch mean for the case that no virtual batch spans two ranks.
struct LocalMean final : WithRowIds<LocalMean> {
  static constexpr std::string_view kName = "local_virtual_batch_mean";
  /// If the order is fixed, the sum that would serve if virtual batches did span ranks. It has the same bits.
  std::shared_ptr<const BatchSum> in_grains;

  Types infer(const Types& inputs) const override { return inputs; }
  Tensors expand(const Tensors& x) const override {
    if (ids.empty()) return x;
    Dims own = ids;
    for (std::int64_t& id : own) id -= ids.front();
    const OpPtr sum = sum_by_id(x[0], own.back() + 1);
    return {mean_by_id(id_constant(own), x[0], own, in_grains ? in_grains->of(sum)->bind(binding) : sum)};
  }
};

struct BatchSpecific : Op {
  OpKind kind() const override { return OpKind::fused; }
  bool depends_on_batch() const override { return true; }
  BatchRule batch_rule(const Node& /*node*/) const override { return BatchRule::mixes_rows; }
};

template <class Self>
struct GroupMean : OpOf<Self, BatchSpecific> {
  VirtualBatches batches;
  static void fields(auto& op, const auto& visit) {
    visit("count", op.batches.count);
    visit("size", op.batches.size);
  }

  Types infer(const Types& inputs) const override {
    require_floating(inputs[0]);
    return inputs;
  }
  Tensors gradient(const Backward& b) const override {
    return {apply_one(static_cast<const Self&>(*this), {b.dy()})};
  }

  Tensors for_batch(const Tensors& inputs, const BatchSplit& split) const override {
    const Tensor& x = inputs[0];
    const Dim rows = x.dim(0);
    const Dims ids = ids_of(rows.at_batch(split.batch()));
    const OpPtr sum = sum_by_id(x, ids.back() + 1);
    for (int rank = 1; rows.batched() && rank < split.ranks(); ++rank) {
      const std::int64_t first = split.rows_of(rank).begin * rows.factor();
      if (first < std::ssize(ids) && ids[first - 1] == ids[first])
        return {mean_by_id(RowIds::of(rows, ids), x, ids, sum)};
    }
    LocalMean local;
    local.rows = rows;
    local.ids = ids;
    if (rows.batched() && split.has_fixed_order())
      local.in_grains = BatchSum(sum, {{DType::int64, {rows}}, type_of(x)}, split).joined();
    return {apply_one(std::move(local), inputs)};
  }

 private:
  Dims ids_of(std::int64_t rows) const {
    Dims ids(rows);
    const std::int64_t count = std::min(batches.count, rows);
    for (std::int64_t row = 0; row < rows; ++row)
      ids[row] = batches.size > 0 ? row / batches.size : row * count / rows;
    return ids;
  }
};

/// A run requires that these groups divide the batch.
struct VirtualBatchMean final : GroupMean<VirtualBatchMean> {
  static constexpr std::string_view kName = "virtual_batch_mean";
};

struct RowGroupMean final : GroupMean<RowGroupMean> {
  static constexpr std::string_view kName = "row_group_mean";
};

struct FirstRows final : OpOf<FirstRows, BatchSpecific> {
  static constexpr std::string_view kName = "first_rows";
  std::int64_t count = 0;
  static void fields(auto& op, const auto& visit) { visit("count", op.count); }

  Types infer(const Types& inputs) const override {
    TensorType type = inputs[0];
    type.shape.at(0) = count;
    return {type};
  }
  Tensors gradient(const Backward& /*backward*/) const override { return {}; }

  // A scatter-add sends only the wanted rows between ranks. All other rows are summed into a spare row.
  Tensors for_batch(const Tensors& inputs, const BatchSplit& split) const override {
    const Tensor& x = inputs[0];
    Dims targets = first_axes(x.dim(0).at_batch(split.batch()));
    Dims sources = first_axes(count);
    for (std::int64_t& row : targets) row = std::min(row, count);
    for (std::int64_t& row : sources) row %= std::ssize(targets);
    const Tensor terms = cast(x, is_floating(x.dtype()) ? widened(x.dtype()) : DType::int64);
    const Tensor table =
        detail::apply(sum_by_id(x, count + 1), {RowIds::of(x.dim(0), targets), terms}).front();
    return {cast(apply_one(Gather(), {table, id_constant(sources)}), x.dtype())};
  }
};

}  // namespace

void register_virtual_batches(OpRegistry& registry) {
  registry.add<VirtualBatchMean, RowGroupMean, FirstRows>();
}

void VirtualBatches::check() const {
  if (count < 0) reject("expected a num_virtual_batches of 1 or more, found ", count);
  if (size < 0) reject("expected a virtual_batch_size of 1 or more, found ", size);
  if ((count > 0) == (size > 0)) reject("give num_virtual_batches or virtual_batch_size, not both");
}

Tensor virtual_batch_mean(const Tensor& x, VirtualBatches batches) {
  batches.check();
  VirtualBatchMean op;
  op.batches = batches;
  return apply_one(op, {x});
}

void require_whole_virtual_batches(const Graph& graph, std::int64_t batch) {
  for (const NodePtr& node : graph.nodes()) {
    const auto* op = node->op_as<VirtualBatchMean>();
    if (op == nullptr || !node->inputs[0].dim(0).batched()) continue;
    const auto [count, size] = op->batches;
    const std::int64_t rows = node->inputs[0].dim(0).at_batch(batch);
    if (rows % (count + size) == 0) continue;
    reject("layer '", node->origin.layer, "': expected a ",
           count > 0 ? "num_virtual_batches" : "virtual_batch_size", " that divides the batch of ", rows,
           " rows, found ", count + size);
  }
}

Tensor first_rows(const Tensor& x, std::int64_t count) {
  FirstRows op;
  op.count = count;
  return apply_one(op, {x});
}

void require_whole_reference_batches(const Graph& graph, std::int64_t batch) {
  for (const NodePtr& node : graph.nodes()) {
    const auto* op = node->op_as<FirstRows>();
    if (op == nullptr || op->count <= node->inputs[0].dim(0).at_batch(batch)) continue;
    reject("layer '", node->origin.layer, "': the reference batch is taken from the first batch, which has ",
           counted(batch, "row"), ", too few for it; set its size (a GAN's normalization_rows) to ", batch,
           " or less");
  }
}

}  // namespace lockstep::detail::inline libcore

namespace lockstep {

Tensor row_group_mean(const Tensor& x, std::int64_t size) {
  if (size < 1 || x.rank() == 0 || x.dim(0) == Dim(0) || detail::batch_axis(x.shape()).value_or(0) != 0)
    detail::reject_operands("row_group_mean", {x}, "cannot make groups of ", size,
                            " along the first axis of ", x.shape());
  detail::RowGroupMean op;
  op.batches.size = size;
  return detail::apply_one(op, {x});
}

}  // namespace lockstep
