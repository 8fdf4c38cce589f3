#include <algorithm>

#include "compiler/passes.h"
#include "lockstep/detail/ops/leaves.h"

namespace lockstep::detail::inline libcore {

std::set<ValueId> fixed_values(const Graph& graph, const FixedLeaves& leaves) {
  std::set<ValueId> fixed;
  if (!leaves.variables && leaves.inputs.empty()) return fixed;
  const auto is_fixed = [&](const Node& node) {
    if (const auto* input = node.op_as<Input>()) return leaves.inputs.contains(input->key);
    if (const auto* stored = node.op_as<StoredValue>())
      return leaves.variables && std::ranges::count(graph.updates(), stored->key, &Update::variable) == 0;
    return node.op->kind() != OpKind::collective &&
           std::ranges::all_of(node.inputs, [&](const Tensor& input) { return fixed.contains(input); });
  };
  for (const NodePtr& node : graph.nodes()) {
    if (!is_fixed(*node)) continue;
    for (const Tensor& output : node->outputs()) fixed.insert(output);
  }
  return fixed;
}

}  // namespace lockstep::detail::inline libcore
