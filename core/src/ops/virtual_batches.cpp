// Ops that group the rows of the global batch. Once the batch size is known they become sums and look-ups by
// constant ids, so no back end needs a kernel for them.

#include "lockstep/detail/ops/virtual_batches.h"

#include <algorithm>

#include "lockstep/detail/graph.h"
#include "lockstep/detail/half.h"
#include "lockstep/detail/ops/rows.h"
#include "ops/common.h"

namespace lockstep::detail::inline libcore {
namespace {

Tensor id_constant(const Dims& ids) { return constant(Array({std::ssize(ids)}, ids)); }

Tensor sum_by_id(const Tensor& ids, const Tensor& x, std::int64_t count) {
  ScatterAdd op;
  op.table = x.shape();
  op.table.front() = count;
  return apply_one(std::move(op), {ids, x});
}

/// Replaces each row by the mean of the rows with its id. `known` has the ids' values, ascending from 0.
Tensor mean_by_id(const Tensor& ids, const Tensor& x, const Dims& known) {
  Dims dims(x.rank(), 1);
  dims.front() = known.back() + 1;
  Array counts(DType::float64, dims);
  for (const std::int64_t id : known) ++counts.values<double>()[id];
  // In float32 a sum would lose a small spread around a large mean.
  const Tensor means = sum_by_id(ids, cast(x, DType::float64), dims.front()) / constant(std::move(counts));
  return apply_one(Gather(), {cast(means, x.dtype()), ids});
}

/// The base of ops that hold an id for each row of the global batch. bind() keeps the ids of the rank's rows.
template <class Self>
struct WithRowIds : OpOf<Self, Rowwise> {
  Dim rows;
  Dims ids;
  static void fields(auto& op, const auto& visit) {
    visit("rows", op.rows);
    visit("ids", op.ids);
  }

  static Tensor of(Dim row_count, Dims row_ids, Tensors inputs) {
    Self op;
    op.rows = row_count;
    op.ids = std::move(row_ids);
    return apply_one(std::move(op), std::move(inputs));
  }
  OpKind kind() const override { return OpKind::fused; }
  OpPtr bind(const Binding& binding) const override {
    const auto op = this->bound_copy(binding);
    const auto first = ids.begin() + (rows.batched() ? binding.first_row * rows.factor() : 0);
    op->ids.assign(first, first + op->rows.size());
    return op;
  }
};

struct RowIds final : WithRowIds<RowIds> {
  static constexpr std::string_view kName = "row_ids";
  Types infer(const Types& /*inputs*/) const override { return {{DType::int64, {rows}}}; }
  Tensors expand(const Tensors& /*inputs*/) const override { return {id_constant(ids)}; }
};

/// The virtual batch mean for the case that no virtual batch spans two ranks.
struct LocalMean final : WithRowIds<LocalMean> {
  static constexpr std::string_view kName = "local_virtual_batch_mean";
  Types infer(const Types& inputs) const override { return inputs; }
  Tensors expand(const Tensors& x) const override {
    if (ids.empty()) return x;
    Dims own = ids;
    for (std::int64_t& id : own) id -= ids.front();
    return {mean_by_id(id_constant(own), x[0], own)};
  }
};

struct BatchSpecific : Op {
  OpKind kind() const override { return OpKind::fused; }
  bool depends_on_batch() const override { return true; }
  BatchRule batch_rule(const Node& /*node*/) const override { return BatchRule::mixes_rows; }
};

struct VirtualBatchMean final : OpOf<VirtualBatchMean, BatchSpecific> {
  static constexpr std::string_view kName = "virtual_batch_mean";
  VirtualBatches batches;
  static void fields(auto& op, const auto& visit) {
    visit("count", op.batches.count);
    visit("size", op.batches.size);
  }

  Types infer(const Types& inputs) const override {
    require_floating(inputs[0]);
    return inputs;
  }
  Tensors gradient(const Backward& b) const override { return {apply_one(*this, {b.dy()})}; }

  Tensors for_batch(const Tensors& inputs, std::int64_t batch, int ranks) const override {
    const Dim rows = inputs[0].dim(0);
    const Dims ids = ids_of(rows.at_batch(batch));
    bool spans_ranks = false;
    for (Rank rank{1, ranks}; rows.batched() && rank.index < ranks; ++rank.index) {
      const std::int64_t first = rank.rows(batch).begin * rows.factor();
      spans_ranks = spans_ranks || (first < std::ssize(ids) && ids[first - 1] == ids[first]);
    }
    return {spans_ranks ? mean_by_id(RowIds::of(rows, ids, {}), inputs[0], ids)
                        : LocalMean::of(rows, ids, inputs)};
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
  Tensors for_batch(const Tensors& inputs, std::int64_t batch, int /*ranks*/) const override {
    const Tensor& x = inputs[0];
    Dims targets = first_axes(x.dim(0).at_batch(batch));
    Dims sources = first_axes(count);
    for (std::int64_t& row : targets) row = std::min(row, count);
    for (std::int64_t& row : sources) row %= std::ssize(targets);
    const Tensor terms = cast(x, is_floating(x.dtype()) ? widened(x.dtype()) : DType::int64);
    const Tensor table = sum_by_id(RowIds::of(x.dim(0), targets, {}), terms, count + 1);
    return {cast(apply_one(Gather(), {table, id_constant(sources)}), x.dtype())};
  }
};

}  // namespace

void register_virtual_batches(OpRegistry& registry) { registry.add<VirtualBatchMean, FirstRows>(); }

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
