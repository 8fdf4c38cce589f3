// (product(x, w) + bias - mean) * scale + offset = product(x, w * scale) + another bias.

#include <algorithm>

#include "compiler/passes.h"
#include "lockstep/detail/ops/patterns.h"
#include "lockstep/detail/ops/products.h"

namespace lockstep::detail::inline libcore {
namespace {

/// An input of a product, and its axis that becomes the result's last.
struct Weights {
  int input;
  std::int64_t axis;
};

std::optional<Weights> weights_of(const Node& node) {
  if (const auto* product = node.op_as<MatMul>(); product && node.inputs[1].rank() == 2)
    return Weights{1, product->transpose_b ? 0 : 1};
  const auto* convolution = node.op_as<Convolution>();
  if (convolution == nullptr) return std::nullopt;
  if (convolution->computes() == Convolution::result) return Weights{1, 3};
  if (convolution->computes() == Convolution::image && convolution->groups == 1) return Weights{0, 2};
  return std::nullopt;
}

class NormalizationFolder {
 public:
  NormalizationFolder(const Graph& graph, const FixedLeaves& leaves)
      : graph_(graph), fixed_(fixed_values(graph, leaves)) {
    for (const NodePtr& node : graph.nodes()) {
      for (const Tensor& input : node->inputs) ++readers_[input];
    }
    for (const Tensor& result : graph.results()) ++readers_[result];
  }

  Graph run() const {
    return rewrite(graph_, [&](const Node& node, Tensors inputs) -> Tensors {
      if (!is_normalized(node.output(0)) || !can_fold(node)) return detail::apply(node.op, std::move(inputs));
      Tensor bias = -inputs[1];
      const Tensor product = scaled(inputs[0], inputs[2], bias);
      return {product + (bias * inputs[2] + inputs[3])};
    });
  }

 private:
  bool is_fixed_column(const Tensor& column, const Tensor& x) const {
    return fixed_.contains(column) && x.rank() > 1 && column.shape() == Shape{x.shape().back()};
  }

  bool can_fold(const Node& normalization) const {
    const Tensor& x = normalization.inputs[0];
    const auto fits = [&](const Tensor& statistic) { return is_fixed_column(statistic, x); };
    return std::ranges::all_of(std::span(normalization.inputs).subspan(1), fits) && can_scale(x);
  }

  /// Whether `x` is a product with fixed weights, through biases and reshapes, that nothing else reads.
  bool can_scale(const Tensor& x) const {
    const Node& node = Node::of(x);
    if (readers_.at(x) != 1) return false;
    if (const auto weights = weights_of(node)) return fixed_.contains(node.inputs[weights->input]);
    const bool passes = node.op->kind() == OpKind::view ||
                        (node.op->primitive() == Primitive::add && is_fixed_column(node.inputs[1], x));
    return passes && node.inputs[0].rank() > 1 && node.inputs[0].shape().back() == x.shape().back() &&
           can_scale(node.inputs[0]);
  }

  /// The product that `x` comes from, times `scale`. Biases between the two are moved into `bias`.
  static Tensor scaled(const Tensor& x, const Tensor& scale, Tensor& bias) {
    const Node& node = Node::of(x);
    const OriginGuard guard(node.origin);
    Tensors inputs = node.inputs;
    if (const auto weights = weights_of(node)) {
      Tensor& kernel = inputs[weights->input];
      Shape aligned(kernel.rank(), 1);
      aligned[weights->axis] = scale.dim(0);
      kernel = kernel * reshape(scale, aligned);
    } else {
      inputs[0] = scaled(inputs[0], scale, bias);
    }
    if (node.op->primitive() != Primitive::add) return detail::apply(node.op, std::move(inputs)).front();
    bias = bias + inputs[1];
    return inputs[0];
  }

  const Graph& graph_;
  std::set<ValueId> fixed_;
  std::map<ValueId, int> readers_;
};

}  // namespace

Graph fold_normalization(const Graph& graph, const FixedLeaves& leaves) {
  return leaves.only_predicts() ? NormalizationFolder(graph, leaves).run() : graph;
}

}  // namespace lockstep::detail::inline libcore
