#include "cpu/parallel.h"

namespace lockstep::detail::inline libaccel::cpu {

TaskQueues::TaskQueues(std::int64_t count, int parts) : parts_(parts) {
  thread_local std::deque<Queue> own;
  while (std::ssize(own) < parts) own.emplace_back();
  queues_ = &own;
  for (int part = 0; part < parts; ++part) {
    own[part].begin = count * part / parts;
    own[part].end = count * (part + 1) / parts;
    own[part].taken.store(0, std::memory_order_relaxed);
    own[part].taken_by_others.store(0, std::memory_order_relaxed);
    own[part].taken_by_owner = 0;
  }
}

std::optional<std::int64_t> TaskQueues::take(int part) {
  for (int step = 0; step < parts_; ++step) {
    Queue& queue = (*queues_)[(part + step) % parts_];
    const std::int64_t size = queue.end - queue.begin;
    if (queue.taken.load(std::memory_order_relaxed) >= size ||
        queue.taken.fetch_add(1, std::memory_order_relaxed) >= size)
      continue;
    return step == 0 ? queue.begin + queue.taken_by_owner++
                     : queue.end - 1 - queue.taken_by_others.fetch_add(1, std::memory_order_relaxed);
  }
  return std::nullopt;
}

}  // namespace lockstep::detail::inline libaccel::cpu
