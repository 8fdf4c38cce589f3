#pragma once

#include <atomic>
#include <cfenv>
#include <exception>
#include <mutex>
#include <thread>

#include "courier.h"

namespace lockstep::detail::inline libdistributed {

/// A thread that advances a courier while kernels run, because MPI moves nothing unless it is called. It
/// sleeps while there is nothing to move. Where MPI allows no second thread there is none, and transfers move
/// only during other collectives.
class Poller {
 public:
  /// `turn` is held by whoever calls MPI or the courier.
  Poller(Courier& courier, std::mutex& turn);
  Poller(const Poller&) = delete;
  Poller& operator=(const Poller&) = delete;
  ~Poller();

  // Both are called with `turn` held.

  void wake();
  void rethrow_failure() const;

 private:
  enum class State : std::uint8_t { idle, polling, ending };

  void run();
  void poll();

  Courier& courier_;
  std::mutex& turn_;
  std::atomic<State> state_ = State::idle;
  std::fenv_t arithmetic_{};  ///< the caller's, so that a sum does not depend on the thread that takes it
  std::exception_ptr failure_;
  std::thread thread_;
};

}  // namespace lockstep::detail::inline libdistributed
