#include <algorithm>

#include "computation_key.h"
#include "lockstep/detail/ops/leaves.h"
#include "passes/passes.h"

namespace lockstep::detail {
namespace {

constexpr std::int64_t kLargestFolded = 1024;  // elements; a larger constant costs more than its kernel

bool is_foldable(const Node& node, const Tensors& inputs) {
  const OpKind kind = node.op->kind();
  const auto is_constant = [](const Tensor& input) { return Node::of(input).op_as<Constant>() != nullptr; };
  const auto is_small = [](const TensorType& type) {
    return !batch_axis(type.shape) && element_count(dims_of(type.shape)) <= kLargestFolded;
  };
  return (kind == OpKind::compute || kind == OpKind::view) && node.types.size() == 1 && !inputs.empty() &&
         std::ranges::all_of(inputs, is_constant) && is_small(node.types[0]);
}

OpPtr fold(const Node& node, const Tensors& inputs) {
  std::vector<View> operands;
  for (const Tensor& input : inputs) operands.push_back(view_of(Node::of(input).op_as<Constant>()->value));
  const auto result = std::make_shared<Constant>();
  result->value = Array(node.types[0].dtype, dims_of(node.types[0].shape));
  const View output = view_of(result->value);
  if (node.op->kind() == OpKind::view) {
    convert_elements(operands[0], output);
  } else {
    node.op->evaluate({.inputs = operands, .outputs = {&output, 1}});
  }
  return result;
}

}  // namespace

Graph simplify(const Graph& graph) {
  std::unordered_map<std::string, Tensors> computed;
  return rewrite(graph, [&](const Node& node, Tensors inputs) {
    OpPtr op = node.op;
    if (is_foldable(node, inputs)) op = fold(node, std::exchange(inputs, {}));
    const auto [entry, fresh] = computed.try_emplace(computation_key(*op, inputs));
    if (fresh) entry->second = detail::apply(op, std::move(inputs));
    return entry->second;
  });
}

}  // namespace lockstep::detail
