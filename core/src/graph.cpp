#include "lockstep/detail/graph.h"

#include <algorithm>
#include <unordered_map>
#include <unordered_set>

#include "lockstep/detail/attributes.h"
#include "lockstep/detail/text.h"

namespace lockstep::detail::inline libcore {

std::vector<NodePtr> ancestors(const Tensors& results, std::uint64_t oldest) {
  std::vector<NodePtr> nodes;
  std::unordered_set<const Node*> seen;
  const auto reach = [&](const Tensors& tensors) {
    for (const Tensor& tensor : tensors) {
      const Node& node = Node::of(tensor);
      if (node.serial >= oldest && seen.insert(&node).second) nodes.push_back(node.shared_from_this());
    }
  };
  reach(results);
  for (std::size_t next = 0; next < nodes.size();) reach(nodes[next++]->inputs);
  std::ranges::sort(nodes, {}, &Node::serial);
  return nodes;
}

Graph::Graph(Tensors outputs, std::vector<Update> updates)
    : outputs_(std::move(outputs)), updates_(std::move(updates)), nodes_(ancestors(results())) {}

Tensors Graph::results() const {
  Tensors results = outputs_;
  for (const Update& update : updates_) results.push_back(update.value);
  return results;
}

Graph Graph::with_results(const std::function<Tensor(const Tensor&)>& replace) const {
  Tensors outputs = outputs_;
  std::vector<Update> updates = updates_;
  for (Tensor& output : outputs) output = replace(output);
  for (Update& update : updates) update.value = replace(update.value);
  return Graph(std::move(outputs), std::move(updates));
}

Graph rewrite(const Graph& graph, const std::function<Tensors(const Node&, Tensors)>& rule) {
  std::unordered_map<const Node*, Tensors> rewritten;
  const auto successor = [&](const Tensor& old) {
    return rewritten.at(&Node::of(old)).at(Node::output_index(old));
  };
  for (const NodePtr& node : graph.nodes()) {
    Tensors inputs(node->inputs.size());
    std::ranges::transform(node->inputs, inputs.begin(), successor);
    const OriginGuard origin(node->origin);
    rewritten[node.get()] = rule(*node, std::move(inputs));
  }
  return graph.with_results(successor);
}

Tensors substitute(const Tensors& results, std::map<ValueId, Tensor> replacements, std::uint64_t oldest) {
  const auto replaced = [&](Tensors tensors) {
    for (Tensor& tensor : tensors) {
      if (const auto found = replacements.find(tensor); found != replacements.end()) tensor = found->second;
    }
    return tensors;
  };
  for (const NodePtr& node : ancestors(results, oldest)) {
    // Even a leaf is made anew, so that the copy's nodes keep the order of the original's.
    const OriginGuard origin(node->origin);
    const Tensors outputs = detail::apply(node->op, replaced(node->inputs));
    for (int index = 0; index < std::ssize(outputs); ++index)
      replacements.try_emplace(node->output(index), outputs[index]);
  }
  return replaced(results);
}

std::string to_string(const Graph& graph) {
  std::unordered_map<const Node*, std::size_t> numbers;
  const auto names = [&](const Tensors& tensors) {
    std::vector<std::string> parts;
    for (const Tensor& tensor : tensors) {
      const Node& node = Node::of(tensor);
      parts.push_back(cat('%', numbers.at(&node)));
      if (node.types.size() > 1) parts.back() += cat('.', Node::output_index(tensor));
    }
    return join(parts);
  };
  std::string text;
  for (const NodePtr& node : graph.nodes()) {
    numbers.emplace(node.get(), numbers.size());
    text += cat(names(node->outputs()), " = ", node->op->name(), '(', names(node->inputs), ") {",
                node->op->attributes().text(), "} : ", join(node->types));
    text += node->origin.layer.empty() ? "\n" : cat("  # ", node->origin.layer, '\n');
  }
  text += cat("return ", names(graph.outputs()), '\n');
  for (const Update& update : graph.updates())
    text += cat(update.variable, " <- ", names({update.value}), '\n');
  return text;
}

}  // namespace lockstep::detail::inline libcore
