#pragma once

#include <cstdint>

#include "cpu/thread_team.h"

namespace lockstep::detail::inline libaccel::cpu {

/// The number of threads for a pass over this many elements: all, or one where sharing costs more than it
/// saves.
inline int threads_for(std::int64_t elements, int threads) {
  constexpr std::int64_t kWorthSharing = 8192;
  return elements >= kWorthSharing ? threads : 1;
}

/// Cuts [0, count) into `parts` ranges and calls `work(part, begin, end)` on each, in parallel. The cuts
/// depend on nothing else, so sums are repeatable. `work` must not throw.
template <class Work>
void parallel_ranges(std::int64_t count, int parts, const Work& work) {
  if (parts == 1) return work(0, std::int64_t{0}, count);
  run_parts(parts, [&](int part) { work(part, count * part / parts, count * (part + 1) / parts); });
}

}  // namespace lockstep::detail::inline libaccel::cpu
