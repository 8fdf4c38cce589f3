#pragma once

#include <atomic>
#include <cstdint>
#include <deque>
#include <optional>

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

/// Hands out tasks. A part takes those of its own range from the front, and then the others' from the back.
class TaskQueues {
 public:
  TaskQueues(std::int64_t count, int parts);
  std::optional<std::int64_t> take(int part);

 private:
  struct alignas(128) Queue {
    std::int64_t begin = 0, end = 0, taken_by_owner = 0;
    std::atomic<std::int64_t> taken, taken_by_others;
  };
  int parts_;
  std::deque<Queue>* queues_;  ///< the calling thread's
};

/// Calls `work(part, task)` for each task, in parallel. Unlike fixed ranges, this keeps all threads busy when
/// one has a slower core. A task's result must not depend on its part, and `work` must not throw.
template <class Work>
void parallel_tasks(std::int64_t count, int parts, const Work& work) {
  if (count <= parts || parts == 1 || is_in_part()) {
    return parallel_ranges(count, parts, [&](int part, std::int64_t begin, std::int64_t end) {
      for (std::int64_t task = begin; task < end; ++task) work(part, task);
    });
  }
  TaskQueues queues(count, parts);
  run_parts(parts, [&](int part) {
    while (const std::optional<std::int64_t> task = queues.take(part)) work(part, *task);
  });
}

}  // namespace lockstep::detail::inline libaccel::cpu
