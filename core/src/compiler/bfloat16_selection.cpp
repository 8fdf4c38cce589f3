#include "compiler/bfloat16_selection.h"

#include <algorithm>
#include <ranges>
#include <unordered_map>

#include "computation_key.h"
#include "lockstep/detail/ops/leaves.h"
#include "lockstep/detail/ops/products.h"
#include "lockstep/detail/ops/reductions.h"
#include "ops/fence.h"

namespace lockstep::detail::inline libcore {

bool is_pass_through(const Node& node) {
  return node.op->kind() == OpKind::view || node.op_as<Fence>() != nullptr;
}

Bfloat16Selection::Bfloat16Selection(const Graph& graph) {
  find_copies(graph);
  find_activations(graph);
  find_trunk(graph);
  for (const NodePtr& node : graph.nodes()) {
    if (originals_.contains(node->output(0))) continue;
    const bool backward = node->origin.backward;
    if (is_network_product(*node) && (backward || in_trunk_.contains(node->output(0)))) add(node->output(0));
    for (const Tensor& input : node->inputs) {
      if (is_network_product(*node) || (backward && in_trunk_.contains(original(input))))
        add(original(input));
    }
  }
}

bool Bfloat16Selection::is_network_product(const Node& node) const {
  return (node.op_as<MatMul>() != nullptr || node.op_as<Convolution>() != nullptr) &&
         learned_.contains(node.output(0)) && std::ranges::any_of(node.inputs, has_batch_axis);
}

void Bfloat16Selection::find_copies(const Graph& graph) {
  std::unordered_map<std::string, const Node*> first_with_key;
  for (const NodePtr& node : graph.nodes()) {
    Tensors inputs;
    for (const Tensor& input : node->inputs) inputs.push_back(original(input));
    if (is_pass_through(*node) && node->types.front() == type_of(inputs.front())) {
      originals_[node->output(0)] = inputs.front();
      continue;
    }
    const auto [first, fresh] = first_with_key.emplace(computation_key(*node->op, inputs), node.get());
    for (int index = 0; !fresh && index < std::ssize(node->types); ++index)
      originals_[node->output(index)] = first->second->output(index);
  }
}

void Bfloat16Selection::find_activations(const Graph& graph) {
  const auto is_learned = [&](const Tensor& input) { return learned_.contains(input); };
  const auto is_activation = [&](const Tensor& input) {
    return has_batch_axis(input) && !statistics_.contains(input);
  };
  for (const NodePtr& node : graph.nodes()) {
    const bool learned =
        node->op_as<StoredValue>() != nullptr || std::ranges::any_of(node->inputs, is_learned);
    const bool statistic = node->op_as<Reduction>() != nullptr || node->op->depends_on_batch() ||
                           (!node->origin.backward && std::ranges::any_of(node->inputs, has_batch_axis) &&
                            std::ranges::none_of(node->inputs, is_activation));
    for (const Tensor& output : node->outputs()) {
      if (learned && output.dtype() == DType::float32) learned_.insert(output);
    }
    // A product of statistics, as after global pooling, makes activations again.
    if (!statistic || is_network_product(*node)) continue;
    for (const Tensor& output : node->outputs()) statistics_.insert(output);
  }
}

// Tensors after the last product, such as the logits and the loss, are small and stay in float32.
void Bfloat16Selection::find_trunk(const Graph& graph) {
  const auto is_in_trunk = [&](const Tensor& output) { return in_trunk_.contains(output); };
  for (const NodePtr& node : std::views::reverse(graph.nodes())) {
    if (node->origin.backward ||
        !(is_network_product(*node) || std::ranges::any_of(node->outputs(), is_in_trunk)))
      continue;
    for (const Tensor& input : node->inputs) {
      if (!Node::of(input).origin.backward) in_trunk_.insert(input);
    }
  }
}

Tensor Bfloat16Selection::original(const Tensor& tensor) const {
  const auto found = originals_.find(tensor);
  return found == originals_.end() ? tensor : found->second;
}

void Bfloat16Selection::add(Tensor tensor) {
  while (is_pass_through(Node::of(tensor))) tensor = original(Node::of(tensor).inputs[0]);
  if (learned_.contains(tensor) && has_batch_axis(tensor) && !statistics_.contains(tensor))
    rounded_.insert(tensor);
}

}  // namespace lockstep::detail::inline libcore
