#pragma once

#include <vector>

#include "fusion/fuser.h"

namespace lockstep::detail::inline libaccel {

/// Lets a loop compute a cheap element-wise value again, where that saves storing or reading it. The node is
/// then in several groups, and gives the same bits in each.
void rematerialize(std::vector<FusionGroup>& groups, const Region& region);

}  // namespace lockstep::detail::inline libaccel
