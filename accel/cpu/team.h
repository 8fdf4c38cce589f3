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
class TeamSize {
 public:
  explicit TeamSize(int threads);
  TeamSize(const TeamSize&) = delete;
  TeamSize& operator=(const TeamSize&) = delete;
  ~TeamSize();

 private:
  int previous_threads_, previous_dynamic_;
};

/// The count that the innermost ThreadCountGuard has set.
int team_size();

/// Calls `work` so that its parallel regions get exactly `threads` threads.
void run_with_team(int threads, const std::function<void()>& work);

}  // namespace lockstep::detail::inline libaccel::cpu
