#pragma once

#include <map>
#include <set>

#include "lockstep/detail/node.h"

namespace lockstep::detail::inline libcore {

/// Recomputes the activations of recompute() blocks for one backward pass. Each copy is made on first use,
/// which puts it just before its first reader in program order.
class Recomputation {
 public:
  /// `nodes` are the forward nodes that the backward pass visits.
  explicit Recomputation(const std::vector<NodePtr>& nodes);

  /// `tensors`, as a gradient rule of `reader` should read them. No copy can be computed before `cotangent`.
  Tensors for_gradient(const Node& reader, Tensors tensors, const Tensor& cotangent);

 private:
  bool is_dropped(const Tensor& tensor, std::uint64_t block) const;
  void copy(const Node& node, const Tensor& cotangent);

  std::set<ValueId> exported_;  ///< read outside their own block
  std::map<ValueId, Tensor> copies_;
  std::map<std::pair<std::uint64_t, ValueId>, Tensor> fenced_;  ///< what each block's copies start from
};

}  // namespace lockstep::detail::inline libcore
