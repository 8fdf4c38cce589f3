#include "compiler/frontier.h"

#include <utility>

namespace lockstep::detail::inline libcore {

Frontier::Frontier(const Graph& graph, Test blocks, Test matters)
    : blocks_(std::move(blocks)), matters_(std::move(matters)) {
  std::vector<const Node*> leaves;
  for (const NodePtr& node : graph.nodes()) {
    Entry& entry = entries_[node.get()];
    entry.blocked_inputs = node->inputs.size();
    entry.readers.resize(node->types.size());
    for (const Tensor& input : node->inputs)
      entries_.at(&Node::of(input)).readers[Node::output_index(input)].push_back(node.get());
    if (node->inputs.empty()) leaves.push_back(node.get());
  }
  advance(std::move(leaves));
}

void Frontier::release(const Tensor& tensor) {
  std::vector<const Node*> reached;
  free_output(Node::of(tensor), Node::output_index(tensor), reached);
  advance(std::move(reached));
}

void Frontier::remove(const Node& node) {
  entries_.at(&node).removed = true;
  nodes_.erase(node.serial);
}

void Frontier::free_output(const Node& node, std::size_t output, std::vector<const Node*>& reached) {
  for (const Node* reader : std::exchange(entries_.at(&node).readers[output], {})) {
    if (--entries_.at(reader).blocked_inputs == 0) reached.push_back(reader);
  }
}

void Frontier::advance(std::vector<const Node*> reached) {
  while (!reached.empty()) {
    const Node& node = *reached.back();
    reached.pop_back();
    if (!entries_.at(&node).removed && matters_(node)) nodes_.emplace(node.serial, &node);
    if (blocks_(node)) continue;
    for (std::size_t output = 0; output < node.types.size(); ++output) free_output(node, output, reached);
  }
}

}  // namespace lockstep::detail::inline libcore
