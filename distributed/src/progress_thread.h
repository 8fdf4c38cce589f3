#pragma once

#include <atomic>
#include <cfenv>
#include <exception>
#include <mutex>
#include <thread>

#include "async_collectives.h"

namespace lockstep::detail::inline libdistributed {

/// A thread that advances AsyncCollectives while kernels run, because MPI makes progress only inside its
/// calls. The thread sleeps when idle. If MPI allows no second thread, none is started, and transfers
/// progress only during other collectives.
class ProgressThread {
 public:
  /// Whoever calls MPI or `collectives` must hold `mpi_mutex`.
  ProgressThread(AsyncCollectives& collectives, std::mutex& mpi_mutex);
  ProgressThread(const ProgressThread&) = delete;
  ProgressThread& operator=(const ProgressThread&) = delete;
  ~ProgressThread();

  // Call these two with `mpi_mutex` held.

  void wake();
  void rethrow_failure() const;

 private:
  enum class State : std::uint8_t { idle, polling, ending };

  void run();
  void poll();

  AsyncCollectives& collectives_;
  std::mutex& mpi_mutex_;
  std::atomic<State> state_ = State::idle;
  std::fenv_t float_environment_{};  ///< the caller's, so that a sum is the same on either thread
  std::exception_ptr failure_;
  std::thread thread_;
};

}  // namespace lockstep::detail::inline libdistributed
