#pragma once

#include <atomic>
#include <cstdint>

namespace lockstep::detail::inline libtrain {

/// By this process, in training and evaluation alike. It tells a supervisor a busy job from a hung one.
inline std::atomic<std::int64_t> batches_run = 0;

}  // namespace lockstep::detail::inline libtrain
