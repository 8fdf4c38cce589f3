// OpenMP may grant fewer threads than a program asks for, but a oneDNN primitive divides its work among the
// threads that it was planned for. With fewer it leaves work undone, or waits for ever at a barrier.
#pragma once

#include <functional>

namespace lockstep::detail::inline libaccel::cpu {

/// The most threads, up to `wanted`, that oneDNN gets when called from this thread. The result reflects
/// OMP_THREAD_LIMIT, OMP_MAX_ACTIVE_LEVELS and any parallel region of the host program.
int granted_threads(int wanted);

/// Sets this thread's OpenMP thread count for the guard's lifetime, and disables OMP_DYNAMIC. oneDNN reads
/// the count both when it plans a primitive and when it runs one.
class ThreadCountGuard {
 public:
  explicit ThreadCountGuard(int threads);
  ThreadCountGuard(const ThreadCountGuard&) = delete;
  ThreadCountGuard& operator=(const ThreadCountGuard&) = delete;
  ~ThreadCountGuard();

 private:
  int previous_threads_, previous_dynamic_;
};

/// The count that the innermost ThreadCountGuard has set.
int thread_count();

/// Calls `work` so that its parallel regions get exactly `threads` threads.
void run_with_threads(int threads, const std::function<void()>& work);

}  // namespace lockstep::detail::inline libaccel::cpu
