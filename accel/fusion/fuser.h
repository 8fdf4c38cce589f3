#pragma once

#include <optional>
#include <set>
#include <vector>

#include "fusion/epilogue.h"

namespace lockstep::detail::inline libaccel {

/// A product with the casts around it: it reads bfloat16, sums in float32, and writes either.
struct Bfloat16Product {
  NodePtr product;
  Tensors inputs, outputs;
  std::vector<NodePtr> nodes;
};

/// One node, which may be a product with an epilogue or casts, or the nodes of one fused loop.
struct FusionGroup {
  std::vector<NodePtr> nodes;  ///< in program order
  std::optional<Dims> domain;  ///< the shape that a loop runs over
  std::set<ValueId> read_elsewhere;
  Epilogue epilogue;
  std::optional<Bfloat16Product> bfloat16;
};

struct FusionRules {
  /// The shape that the node runs over as part of a loop, if it can be one.
  std::optional<Dims> (*loop_domain)(const Node&);
  bool (*takes_epilogue)(const Node&, const Region&);
  /// Whether a product has a kernel that reads bfloat16. Null if no product does.
  bool (*reads_bfloat16)(const Node&) = nullptr;
};

/// Groups a region's nodes, in an order in which they can run.
std::vector<FusionGroup> group_nodes(const Region& region, const FusionRules& rules);

}  // namespace lockstep::detail::inline libaccel
