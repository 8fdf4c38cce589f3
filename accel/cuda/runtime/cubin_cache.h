#pragma once

#include <string>

namespace lockstep::detail::inline libaccel::cuda {

/// Compiles `source` with NVRTC, through a cache on disk. A damaged or read-only cache only costs time.
std::string cubin_of(const std::string& source, int architecture);

}  // namespace lockstep::detail::inline libaccel::cuda
