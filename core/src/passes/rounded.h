#pragma once

#include <map>
#include <set>

#include "lockstep/detail/graph.h"

namespace lockstep::detail::inline libcore {

/// Whether the node's result is the elements of its first input.
bool passes_on(const Node& node);

/// Which float32 tensors mixed precision rounds. Recomputing a block changes none of its decisions.
class Rounded {
 public:
  explicit Rounded(const Graph& graph);

  bool contains(const Tensor& tensor) const { return rounded_.contains(original(tensor)); }
  /// Whether the node is a product of the network, as opposed to one of weights alone or of a metric.
  bool multiplies(const Node& node) const;

 private:
  void find_copies(const Graph& graph);
  void find_activations(const Graph& graph);
  void find_trunk(const Graph& graph);
  Tensor original(const Tensor& tensor) const;
  void add(Tensor tensor);

  std::map<ValueId, Tensor> originals_;  ///< of recomputed tensors
  std::set<ValueId> learned_;            ///< float32 tensors that depend on a variable
  std::set<ValueId> statistics_;  ///< those that follow from reductions alone, such as a mean per example
  std::set<ValueId> in_trunk_;    ///< forward tensors with a product still to come
  std::set<ValueId> rounded_;
};

}  // namespace lockstep::detail::inline libcore
