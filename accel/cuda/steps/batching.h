#pragma once

#include "cuda/steps/draft.h"

namespace lockstep::detail::inline libaccel::cuda {

/// Lets independent kernels share a launch, as the updates of all variables do. A launch costs as much as
/// a pass over several megabytes.
std::vector<Draft> batch(std::vector<Draft> drafts, const Region& region);

}  // namespace lockstep::detail::inline libaccel::cuda
