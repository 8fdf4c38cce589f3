#pragma once

#include <optional>
#include <set>
#include <vector>

#include "cpu/kernels.h"

namespace lockstep::detail::inline libaccel::cpu {

/// One node, which may be a product with an epilogue or casts, or the nodes of one fused loop.
struct FusionGroup {
  std::vector<NodePtr> nodes;  ///< in program order
  std::optional<Dims> domain;  ///< the shape that a loop runs over
  std::set<ValueId> read_elsewhere;
  Epilogue epilogue;
  std::optional<Bfloat16Product> bfloat16;
};

/// What a back end can fuse.
struct FusionRules {
  /// The shape that the node runs over as part of a loop, if it can be one.
  std::optional<Dims> (*loop_domain)(const Node&);
  bool (*takes_epilogue)(const Node&, const Region&);
  /// Whether a product has a kernel that reads bfloat16. Null if no product does.
  bool (*reads_bfloat16)(const Node&) = nullptr;
};

/// Groups a region's nodes, in an order in which they can run.
std::vector<FusionGroup> group_nodes(const Region& region, const FusionRules& rules);
/// The same by the CPU's rules.
std::vector<FusionGroup> group_nodes(const Region& region);

}  // namespace lockstep::detail::inline libaccel::cpu
