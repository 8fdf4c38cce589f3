#pragma once

#include <functional>
#include <map>
#include <unordered_map>
#include <vector>

#include "lockstep/detail/graph.h"

namespace lockstep::detail::inline libcore {

/// The nodes that could be computed without another collective. It follows the graph's edges once, so that
/// asking before every collective keeps `distribute` linear in the graph's size.
class Frontier {
 public:
  using Test = std::function<bool(const Node&)>;

  /// The outputs of a node that `blocks` wait for release(). Those of any other are free once its inputs are.
  /// Only the nodes that `matters` accepts are listed.
  Frontier(const Graph& graph, Test blocks, Test matters);

  void release(const Tensor& tensor);
  /// Takes a node off the list for good.
  void remove(const Node& node);
  /// The nodes whose inputs are all free, by their serial numbers.
  const std::map<std::uint64_t, const Node*>& nodes() const { return nodes_; }

 private:
  struct Entry {
    std::size_t blocked_inputs = 0;
    bool removed = false;
    std::vector<std::vector<const Node*>> readers;  ///< of each output, until it is free
  };

  void free_output(const Node& node, std::size_t output, std::vector<const Node*>& reached);
  void advance(std::vector<const Node*> reached);

  Test blocks_, matters_;
  std::unordered_map<const Node*, Entry> entries_;
  std::map<std::uint64_t, const Node*> nodes_;
};

}  // namespace lockstep::detail::inline libcore
