#pragma once

#include <mpi.h>

#include <chrono>
#include <vector>

#include "watchdog.h"

namespace lockstep::detail::inline libdistributed {

class AsyncCollectives;

/// The polling loop of one collective. It enforces the deadline and advances the asynchronous collectives. It
/// yields the CPU at once on an oversubscribed host, and otherwise after a short spin.
class PollingWait {
 public:
  PollingWait(const char* operation, bool oversubscribed, AsyncCollectives* collectives = nullptr)
      : watch_(operation), oversubscribed_(oversubscribed), collectives_(collectives) {}

  /// Polls until `done()`. `late_ranks` is called only at the deadline, for the message.
  template <class Done, class Late>
  void until(const Done& done, const Late& late_ranks) {
    for (polls_ = 0; !done(); pause()) {
      if (watch_.overdue()) watch_.give_up(late_ranks());
    }
  }

  /// MPI does not say which rank is late, so the timeout message names one only if there are two members.
  void until_complete(MPI_Request& request, const std::vector<int>& other_members);

 private:
  void pause();

  DeadlineGuard watch_;
  bool oversubscribed_;
  AsyncCollectives* collectives_;
  std::int64_t polls_ = 0;
  std::chrono::steady_clock::time_point idle_since_;
};

/// The one rank in `others`, or none if there are several to choose from.
inline std::vector<int> only_rank(const std::vector<int>& others) {
  return others.size() == 1 ? std::vector{others.front()} : std::vector<int>();
}

}  // namespace lockstep::detail::inline libdistributed
