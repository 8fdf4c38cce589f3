// Fixes the order of every floating-point sum that ranks could share, before any rank is considered.

#include <algorithm>
#include <map>
#include <utility>

#include "compiler/passes.h"
#include "lockstep/detail/ops/batch_sum.h"
#include "lockstep/detail/ops/leaves.h"
#include "lockstep/detail/ops/products.h"
#include "lockstep/detail/ops/reductions.h"
#include "lockstep/detail/ops/rows.h"
#include "ops/common.h"
#include "ops/exact_sum.h"
#include "ops/scan_op.h"

namespace lockstep::detail::inline libcore {
namespace {

bool sums_over_batch(const Node& node) {
  if (!is_floating(node.types[0].dtype) || most_batch_axes(node) != 1) return false;
  const BatchRule rule = node.op->batch_rule(node);
  return rule == BatchRule::partial_sum || rule == BatchRule::partial_moments;
}

bool sums_all_elements(const Node& node) {
  const auto* reduction = node.op_as<Reduction>();
  return reduction != nullptr && reduction->combiner() == Combiner::sum && is_floating(node.types[0].dtype) &&
         std::ssize(reduction->axes) == node.inputs[0].rank() && !has_batch_axis(node.inputs[0]);
}

Tensors shaped_as(Tensors results, const Node& node) {
  for (std::size_t at = 0; at < results.size(); ++at)
    results[at] = reshape(results[at], node.types[at].shape);
  return results;
}

// Back ends have their fastest kernels for tensors whose batch axis comes first. Those treat rows alike, but
// may round by the length of another axis. A view hides from them the rare node that has the batch there.

Tensors operands_of(const Node& node, Tensors inputs) {
  const auto is_late = [](const Tensor& x) { return batch_axis(x.shape()) > 0; };
  if (node.op_as<MatMul>() != nullptr && (is_late(node.output(0)) || std::ranges::any_of(inputs, is_late)))
    std::ranges::transform(inputs, inputs.begin(), identity);
  return inputs;
}

Tensors keeping_rows_alike(const Node& node, Tensors inputs) {
  if (node.op_as<Reduction>() != nullptr && has_batch_axis(node.output(0)) &&
      inputs[0].shape().back().batched())
    return shaped_as(detail::apply(node.op, {expand_dims(inputs[0], -1)}), node);
  const auto* scan = node.op_as<Scan>();
  if (scan == nullptr) return detail::apply(node.op, operands_of(node, std::move(inputs)));
  return detail::apply(scan->with_body(rewrite(*scan->body, keeping_rows_alike)), std::move(inputs));
}

class SumOrderer {
 public:
  SumOrderer(const Graph& graph, const BatchSplit& split) : split_(split) {
    for (const NodePtr& node : graph.nodes()) {
      for (const Tensor& input : node->inputs) ++readers_[input];
    }
    for (const Tensor& result : graph.results()) ++readers_[result];
  }

  Tensors operator()(const Node& node, Tensors inputs) const {
    if (sums_all_elements(node)) return {rounded_sum(exact_sum(inputs[0]), node.types[0])};
    if (adds_alike_sums(node, inputs)) return added_within_grains(Node::of(inputs[0]), Node::of(inputs[1]));
    if (!sums_over_batch(node)) return keeping_rows_alike(node, std::move(inputs));
    if (node.op_as<Reduction>() != nullptr) return reduced(node, inputs[0]);
    return in_grains(node.op, operands_of(node, std::move(inputs)));
  }

 private:
  Tensors in_grains(const OpPtr& op, Tensors inputs) const {
    const auto sum = std::make_shared<const BatchSum>(op, types_of(inputs), split_);
    return detail::apply(sum, std::move(inputs));
  }

  /// A reduction over the first axes becomes one over the rows of a matrix, which can join a fused loop.
  Tensors reduced(const Node& node, const Tensor& x) const {
    const Reduction& op = *node.op_as<Reduction>();
    const std::int64_t count = std::ssize(op.axes);
    const std::int64_t columns = elements_of(node.types[0].shape);
    if (!x.dim(0).batched() || op.axes != first_axes(count) || count == x.rank() - 1 || columns == 0)
      return in_grains(node.op, {x});
    const std::int64_t rows = elements_of(at_batch(x.shape(), 1)) / columns;
    const Tensor matrix = reshape(x, {Dim::batch(rows), columns});
    const Tensor by_column = op.combiner() == Combiner::sum ? sum(matrix, {0}) : moments(matrix, {0}).mean;
    return shaped_as(in_grains(Node::of(by_column).op, {matrix}), node);
  }

  bool adds_alike_sums(const Node& node, const Tensors& inputs) const {
    if (node.op->primitive() != Primitive::add) return false;
    const Node& first = Node::of(inputs[0]);
    const Node& second = Node::of(inputs[1]);
    const auto is_one_sum = [](const Node& term) {
      return term.op_as<BatchSum>() != nullptr && term.types.size() == 1;
    };
    const auto operands = [](const Node& term) {
      return types_of({term.inputs.begin(), term.inputs.begin() + term.op_as<BatchSum>()->operand_count()});
    };
    return is_one_sum(first) && is_one_sum(second) && readers_.at(node.inputs[0]) == 1 &&
           readers_.at(node.inputs[1]) == 1 && first.op->name() == second.op->name() &&
           first.op->attributes().fingerprint() == second.op->attributes().fingerprint() &&
           operands(first) == operands(second) && first.origin.device == second.origin.device;
  }

  /// The gradients of a weight that several passes share become one sum, so that ranks exchange one tensor.
  static Tensors added_within_grains(const Node& first, const Node& second) {
    const OriginGuard origin(first.origin);
    if (op_within<Reduction>(first) != nullptr)
      return detail::apply(first.op, {first.inputs[0] + second.inputs[0]});
    // A cast fuses only with a product close to it, and a scan or a collective may lie between the passes.
    Tensors operands = joined({first.inputs, second.inputs});
    for (Tensor& operand : operands) operand = cast(stored_form(operand), operand.dtype());
    return detail::apply(first.op, std::move(operands));
  }

  BatchSplit split_;
  std::map<ValueId, int> readers_;
};

}  // namespace

Graph order_sums(const Graph& graph, const BatchSplit& split) {
  return split.has_fixed_order() ? rewrite(graph, SumOrderer(graph, split)) : graph;
}

bool depends_on_grain(const Graph& graph) {
  return std::ranges::any_of(graph.nodes(), [](const NodePtr& node) {
    return node->op->depends_on_batch() || sums_over_batch(*node);
  });
}

}  // namespace lockstep::detail::inline libcore
