// 16-bit types are only for storage. After widen_arithmetic(), only views and copies read a 16-bit tensor. A
// back end therefore needs only casts, which it may fuse into bfloat16 products.

#include <algorithm>

#include "compiler/bfloat16_selection.h"
#include "compiler/passes.h"
#include "lockstep/detail/half.h"
#include "lockstep/detail/ops/attention.h"
#include "lockstep/ops.h"

namespace lockstep::detail::inline libcore {

Tensor stored_form(const Tensor& tensor) {
  const Node& node = Node::of(tensor);
  const bool widens = node.op->primitive() == Primitive::copy && tensor.dtype() == DType::float32 &&
                      is_half(node.inputs[0].dtype()) && node.inputs[0].shape() == tensor.shape();
  return widens ? node.inputs[0] : tensor;
}

Graph allow_rounding(const Graph& graph) {
  const Bfloat16Selection selection(graph);
  return rewrite(graph, [&](const Node& node, Tensors inputs) {
    Origin origin = node.origin;
    origin.may_round = selection.is_network_product(node) || node.op_as<Attention>() != nullptr;
    const OriginGuard guard(std::move(origin));
    return detail::apply(node.op, std::move(inputs));
  });
}

Graph round_activations(const Graph& graph) {
  const Bfloat16Selection rounded(graph);
  std::map<ValueId, Tensor> bfloat16_copies;
  const auto is_rounded = [](const Tensor& tensor) { return stored_form(tensor).dtype() == DType::bfloat16; };
  const auto round = [&](Tensor& tensor) {
    if (tensor.dtype() != DType::float32 || is_rounded(tensor)) return;
    Tensor& copy = bfloat16_copies[tensor];
    if (!copy) copy = cast(tensor, DType::bfloat16);
    tensor = cast(copy, DType::float32);
  };
  return rewrite(graph, [&](const Node& node, Tensors inputs) -> Tensors {
    // Rounding before a copy gives the same numbers as after it, and halves the copy.
    if (node.op->copies_elements() && rounded.contains(node.output(0))) std::ranges::for_each(inputs, round);
    if ((is_pass_through(node) || node.op->copies_elements()) && inputs[0].dtype() == DType::float32 &&
        (is_pass_through(node) ? is_rounded(inputs[0]) : std::ranges::all_of(inputs, is_rounded))) {
      std::ranges::transform(inputs, inputs.begin(), stored_form);
      return {cast(detail::apply(node.op, std::move(inputs)).front(), DType::float32)};
    }
    // A gradient finds a maximum by comparing it with the operands, so both sides need the same rounding.
    const bool compares = node.types[0].dtype == DType::boolean && std::ranges::any_of(inputs, is_rounded);
    if (compares || rounded.is_network_product(node)) std::ranges::for_each(inputs, round);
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
    if (is_pass_through(node) || node.op->copies_elements() || node.op->kind() == OpKind::loop ||
        node.op->primitive() == Primitive::copy)
      return detail::apply(node.op, std::move(inputs));
    // Each node gets its own casts, which fuse with it. A shared float32 copy would have to be stored.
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

}  // namespace lockstep::detail::inline libcore
