#pragma once

#include <cstdint>

namespace lockstep::detail::inline libaccel::cpu {

/// The number of threads for a pass over this many elements. It is all or one, because OpenMP resizes its
/// pool whenever the thread count changes.
inline int threads_for(std::int64_t elements, int threads) {
  constexpr std::int64_t kWorthSharing = 8192;
  return elements >= kWorthSharing ? threads : 1;
}

/// Cuts [0, count) into `parts` ranges and calls `work(part, begin, end)` on each, in parallel. The cuts
/// depend on nothing else, so sums are repeatable. `work` must not throw.
template <class Work>
void parallel_ranges(std::int64_t count, int parts, const Work& work) {
  if (parts == 1) {
    work(0, std::int64_t{0}, count);
    return;
  }
#pragma omp parallel for schedule(static)
  for (int part = 0; part < parts; ++part) work(part, count * part / parts, count * (part + 1) / parts);
}

}  // namespace lockstep::detail::inline libaccel::cpu
