#pragma once

#include "cuda/runtime/device.h"

namespace lockstep::detail::inline libaccel::cuda {

bool has_kernel(const Node& node, Device& device);
std::vector<Step> lower_region(const Region& region, const std::shared_ptr<Device>& device);

}  // namespace lockstep::detail::inline libaccel::cuda
