// Half precision is storage alone. After these two passes a 16-bit tensor is read only by views and copies,
// so a back end needs nothing but casts; one that can multiply bfloat16 takes the casts into its products.

#include <algorithm>
#include <ranges>

#include "lockstep/detail/half.h"
#include "lockstep/detail/ops/leaves.h"
#include "lockstep/detail/ops/products.h"
#include "lockstep/ops.h"
#include "passes/passes.h"

namespace lockstep::detail {
namespace {

bool is_product(const Node& node) { return node.op_as<MatMul>() || node.op_as<Convolution>(); }
bool is_view(const Node& node) { return node.op->kind() == OpKind::view; }
bool has_batch_axis(const Tensor& tensor) { return batch_axis(tensor.shape()).has_value(); }

/// The 16-bit tensor of which `tensor` is the float32 form, or else `tensor`.
Tensor stored_form(const Tensor& tensor) {
  const Node& node = Node::of(tensor);
  const bool widens = node.op->primitive() == Primitive::copy && tensor.dtype() == DType::float32 &&
                      is_half(node.inputs[0].dtype()) && node.inputs[0].shape() == tensor.shape();
  return widens ? node.inputs[0] : tensor;
}

/// Which float32 tensors mixed precision rounds.
class Rounded {
 public:
  explicit Rounded(const Graph& graph) {
    find_activations(graph);
    find_trunk(graph);
    for (const NodePtr& node : graph.nodes()) {
      if (multiplies(*node) && (node->origin.backward || in_trunk_.contains(node->output(0))))
        add(node->output(0));
      for (const Tensor& input : node->inputs) {
        const bool is_saved = node->origin.backward && in_trunk_.contains(input);
        if (multiplies(*node) || is_saved) add(input);
      }
    }
  }

  bool contains(const Tensor& tensor) const { return rounded_.contains(tensor); }

  /// Whether the node is a product of the network, as opposed to one of weights alone or of a metric.
  bool multiplies(const Node& node) const {
    return is_product(node) && learned_.contains(node.output(0)) &&
           std::ranges::any_of(node.inputs, has_batch_axis);
  }

 private:
  void find_activations(const Graph& graph) {
    for (const NodePtr& node : graph.nodes()) {
      const bool is_learned =
          node->op_as<StoredValue>() || node->origin.backward ||
          std::ranges::any_of(node->inputs, [&](const Tensor& input) { return learned_.contains(input); });
      for (const Tensor& output : node->outputs()) {
        if (is_learned && output.dtype() == DType::float32) learned_.insert(output);
      }
    }
  }

  // What comes after the last product, the logits and the loss, is small and needs its digits.
  void find_trunk(const Graph& graph) {
    for (const NodePtr& node : std::views::reverse(graph.nodes())) {
      const auto is_in_trunk = [&](const Tensor& output) { return in_trunk_.contains(output); };
      if (node->origin.backward || !(multiplies(*node) || std::ranges::any_of(node->outputs(), is_in_trunk)))
        continue;
      for (const Tensor& input : node->inputs) {
        if (!Node::of(input).origin.backward) in_trunk_.insert(input);
      }
    }
  }

  void add(Tensor tensor) {
    while (is_view(Node::of(tensor))) tensor = Node::of(tensor).inputs[0];
    if (learned_.contains(tensor) && has_batch_axis(tensor)) rounded_.insert(tensor);
  }

  std::set<ValueId> learned_;   ///< float32 tensors that depend on a variable
  std::set<ValueId> in_trunk_;  ///< forward tensors with a product still to come
  std::set<ValueId> rounded_;
};

}  // namespace

Graph round_activations(const Graph& graph) {
  const Rounded rounded(graph);
  std::map<ValueId, Tensor> narrow_forms;
  const auto is_rounded = [](const Tensor& tensor) { return stored_form(tensor).dtype() == DType::bfloat16; };
  const auto round = [&](Tensor& tensor) {
    if (tensor.dtype() != DType::float32 || is_rounded(tensor)) return;
    Tensor& narrow = narrow_forms[tensor];
    if (!narrow) narrow = cast(tensor, DType::bfloat16);
    tensor = cast(narrow, DType::float32);
  };
  return rewrite(graph, [&](const Node& node, Tensors inputs) -> Tensors {
    if (is_view(node) && inputs[0].dtype() == DType::float32 && is_rounded(inputs[0]))
      return {cast(detail::apply(node.op, {stored_form(inputs[0])}).front(), DType::float32)};
    // A gradient finds a maximum by comparing it with the operands, so both sides need the same rounding.
    const bool compares = node.types[0].dtype == DType::boolean && std::ranges::any_of(inputs, is_rounded);
    if (compares || rounded.multiplies(node)) std::ranges::for_each(inputs, round);
    Tensors outputs = detail::apply(node.op, std::move(inputs));
    for (int index = 0; index < std::ssize(outputs); ++index) {
      if (rounded.contains(node.output(index))) round(outputs[index]);
    }
    return outputs;
  });
}

Graph widen_arithmetic(const Graph& graph) {
  const auto has_half = [](const NodePtr& node) {
    return std::ranges::any_of(node->types, is_half, &TensorType::dtype);
  };
  if (std::ranges::none_of(graph.nodes(), has_half)) return graph;
  return rewrite(graph, [](const Node& node, Tensors inputs) {
    if (is_view(node) || node.op->kind() == OpKind::loop || node.op->primitive() == Primitive::copy)
      return detail::apply(node.op, std::move(inputs));
    // The casts are the node's own loads and stores. A float32 copy that readers shared would have to be
    // kept.
    Origin origin = node.origin;
    origin.fused_op = node.op->name();
    const OriginGuard guard(std::move(origin));
    for (Tensor& input : inputs) {
      const Tensor stored = stored_form(input);
      if (is_half(stored.dtype())) input = cast(stored, DType::float32);
    }
    Tensors outputs = detail::apply(node.op, std::move(inputs));
    for (std::size_t index = 0; index < outputs.size(); ++index)
      outputs[index] = cast(outputs[index], node.types[index].dtype);
    return outputs;
  });
}

}  // namespace lockstep::detail
