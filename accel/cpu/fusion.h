#pragma once

#include <optional>
#include <set>
#include <vector>

#include "cpu/epilogue.h"

namespace lockstep::detail::cpu {

/// One node, which may be a product with an epilogue, or the nodes of one fused loop.
struct Group {
  std::vector<NodePtr> nodes;  ///< in program order
  std::optional<Dims> domain;  ///< the shape that a loop runs over
  std::set<ValueId> read_elsewhere;
  Epilogue epilogue;
};

/// Groups a region's nodes, in an order in which they can run.
std::vector<Group> group_nodes(const Region& region);

}  // namespace lockstep::detail::cpu
