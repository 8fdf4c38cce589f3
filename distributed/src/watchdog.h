#pragma once

#include <atomic>
#include <string>
#include <vector>

namespace lockstep::detail::inline libdistributed {

/// Ends the process if the guard outlives the deadline. A watchdog thread keeps the time, so the guard also
/// covers calls that block inside MPI.
class DeadlineGuard {
 public:
  /// `operation` must be a literal.
  explicit DeadlineGuard(const char* operation, int deadlines = 1);
  DeadlineGuard(const DeadlineGuard&) = delete;
  DeadlineGuard& operator=(const DeadlineGuard&) = delete;
  ~DeadlineGuard();

  /// Whether the deadline has passed. A caller that knows the late ranks should then call give_up() soon.
  /// Otherwise the watchdog ends the process without naming them.
  bool overdue() const { return overdue_.load(std::memory_order_relaxed); }
  [[noreturn]] void give_up(const std::vector<int>& late_ranks) const;

 private:
  friend class Watchdog;

  const char* operation_;
  int deadlines_;
  std::int64_t ticks_ = 0;
  std::atomic<bool> overdue_ = false;
};

/// Sets this process's MPI_COMM_WORLD rank, for messages.
void set_own_rank(int rank);

}  // namespace lockstep::detail::inline libdistributed
