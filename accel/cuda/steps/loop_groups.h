#pragma once

#include "fusion/fuser.h"

namespace lockstep::detail::inline libaccel::cuda {

/// A group of the fuser's. If it reduces, the threads that hold its results go on with its sequels: loops
/// with one element for each result, such as the arithmetic on a batch norm's statistics.
struct StepGroup : FusionGroup {
  std::vector<FusionGroup> sequels = {};
};

/// Groups a region's nodes for the GPU, in an order in which they can run.
std::vector<StepGroup> step_groups(const Region& region,
                                   Bfloat16Use (*bfloat16_use)(const Node&, const Region&));

/// The tensor whose elements this one has, in the same order.
Tensor without_reshapes(Tensor tensor);

}  // namespace lockstep::detail::inline libaccel::cuda
