#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <vector>

#include "lockstep/detail/node.h"

namespace lockstep::detail::inline libcore {

/// The value that a variable has once the graph has run.
struct Update {
  std::string variable;
  Tensor value;
};

/// The nodes that `results` need, in program order, leaving out those with a serial below `oldest`.
std::vector<NodePtr> ancestors(const Tensors& results, std::uint64_t oldest = 0);

/// A pure function from inputs and variables to outputs and new values of variables. It has no dead nodes.
class Graph {
 public:
  explicit Graph(Tensors outputs = {}, std::vector<Update> updates = {});

  const std::vector<NodePtr>& nodes() const { return nodes_; }
  const Tensors& outputs() const { return outputs_; }
  const std::vector<Update>& updates() const { return updates_; }
  /// The outputs, then the updates' values.
  Tensors results() const;
  Graph with_results(const std::function<Tensor(const Tensor&)>& replace) const;

 private:
  Tensors outputs_;
  std::vector<Update> updates_;
  std::vector<NodePtr> nodes_;
};

/// Builds a new graph node by node. `rule` gets an old node and its new inputs, and returns its new outputs.
Graph rewrite(const Graph& graph, const std::function<Tensors(const Node&, Tensors)>& rule);

/// Rebuilds `results` with some values replaced. Nodes with a serial below `oldest` stay as they are.
Tensors substitute(const Tensors& results, std::map<ValueId, Tensor> replacements, std::uint64_t oldest = 0);

std::string to_string(const Graph& graph);

}  // namespace lockstep::detail::inline libcore
