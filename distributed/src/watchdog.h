#pragma once

#include <atomic>
#include <string>
#include <vector>

namespace lockstep::detail::inline libdistributed {

/// Holds the operation during which it lives to the deadline. A thread keeps the time, so that it also covers
/// calls that block inside MPI.
class Watch {
 public:
  /// `operation` must be a literal.
  explicit Watch(const char* operation, int deadlines = 1);
  Watch(const Watch&) = delete;
  Watch& operator=(const Watch&) = delete;
  ~Watch();

  /// For a waiter that knows which ranks are late. If it does not give up soon after this turns true, the
  /// thread does so without their names.
  bool overdue() const { return overdue_.load(std::memory_order_relaxed); }
  [[noreturn]] void give_up(const std::vector<int>& late_ranks) const;

 private:
  friend class Watchdog;

  const char* operation_;
  int deadlines_;
  std::int64_t ticks_ = 0;
  std::atomic<bool> overdue_ = false;
};

/// This process's rank in the whole job, for messages.
void set_own_rank(int rank);

}  // namespace lockstep::detail::inline libdistributed
