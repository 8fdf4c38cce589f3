#pragma once

#include <vector>

#include "fusion/fuser.h"

namespace lockstep::detail::inline libaccel {

/// What a tensor's passes through memory cost, in additions.
struct MemoryCosts {
  int reading = 6, storing = 16;
};

/// Lets a loop compute a cheap element-wise value again, where that saves storing or reading it. The node is
/// then in several groups, and gives the same bits in each.
void rematerialize(std::vector<FusionGroup>& groups, const Region& region, MemoryCosts costs = {});

}  // namespace lockstep::detail::inline libaccel
