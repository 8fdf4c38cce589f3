#pragma once

#include <optional>
#include <set>
#include <vector>

#include "lockstep/detail/backend.h"

namespace lockstep::detail::cpu {

/// One node, or the nodes of one fused loop.
struct Group {
  std::vector<NodePtr> nodes;  ///< in program order
  std::optional<Dims> domain;  ///< the shape that a loop runs over
  std::set<ValueId> read_elsewhere;
};

/// Groups a region's nodes, in an order in which they can run.
std::vector<Group> group_nodes(const Region& region);

}  // namespace lockstep::detail::cpu
