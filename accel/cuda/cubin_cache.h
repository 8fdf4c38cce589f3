#pragma once

#include <string>

namespace lockstep::detail::inline libaccel::cuda {

/// NVRTC's code for `source`, from the cache on disk if it is there. A cache that is damaged or cannot be
/// written costs only time.
std::string cubin_of(const std::string& source, int architecture);

}  // namespace lockstep::detail::inline libaccel::cuda
