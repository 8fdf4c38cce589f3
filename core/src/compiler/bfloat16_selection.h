#pragma once

#include <map>
#include <set>

#include "lockstep/detail/graph.h"

namespace lockstep::detail::inline libcore {

/// Whether the node's output has the elements of its first input, unchanged.
bool is_pass_through(const Node& node);

/// Selects the float32 tensors that mixed precision rounds to bfloat16. Recomputation does not change them.
class Bfloat16Selection {
 public:
  explicit Bfloat16Selection(const Graph& graph);

  bool contains(const Tensor& tensor) const { return rounded_.contains(original(tensor)); }
  /// Whether the node is a matmul or convolution of the network, not one of weights alone or of a metric.
  bool is_network_product(const Node& node) const;

 private:
  void find_copies(const Graph& graph);
  void find_activations(const Graph& graph);
  void find_trunk(const Graph& graph);
  Tensor original(const Tensor& tensor) const;
  void add(Tensor tensor);

  std::map<ValueId, Tensor> originals_;  ///< from a recomputed tensor to its original
  std::set<ValueId> learned_;            ///< float32 tensors that depend on a variable
  std::set<ValueId> statistics_;  ///< tensors that depend only on reductions, such as a mean per example
  std::set<ValueId> in_trunk_;    ///< forward tensors that lead to a later product
  std::set<ValueId> rounded_;
};

}  // namespace lockstep::detail::inline libcore
