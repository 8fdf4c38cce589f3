#pragma once

#include <mpi.h>

#include <chrono>
#include <vector>

#include "watchdog.h"

namespace lockstep::detail::inline libdistributed {

class Courier;

/// The waiting of one collective. It ends at the deadline, keeps transfers in the background moving, and
/// gives the CPU away: at once if the host is crowded, and otherwise when the wait turns out to be long.
class Waiter {
 public:
  Waiter(const char* operation, bool crowded, Courier* courier = nullptr)
      : watch_(operation), crowded_(crowded), courier_(courier) {}

  /// `late_ranks` is asked only at the deadline.
  template <class Done, class Late>
  void until(const Done& done, const Late& late_ranks) {
    for (polls_ = 0; !done(); pause()) {
      if (watch_.overdue()) watch_.give_up(late_ranks());
    }
  }

  /// MPI does not tell who holds a collective up, but of two members it is the other.
  void until_complete(MPI_Request& request, const std::vector<int>& other_members);

 private:
  void pause();

  Watch watch_;
  bool crowded_;
  Courier* courier_;
  std::int64_t polls_ = 0;
  std::chrono::steady_clock::time_point idle_since_;
};

/// The one rank in `others`, or none if there are several to choose from.
inline std::vector<int> sole(const std::vector<int>& others) {
  return others.size() == 1 ? std::vector{others.front()} : std::vector<int>();
}

}  // namespace lockstep::detail::inline libdistributed
