// OpenMP may grant fewer threads than a program asks for, but a oneDNN primitive divides its work among the
// threads that it was planned for. With fewer it leaves work undone, or waits for ever at a barrier.
#pragma once

#include <functional>

namespace lockstep::detail::inline libaccel::cpu {

/// The largest team up to `wanted` that oneDNN gets on this thread, given OMP_THREAD_LIMIT,
/// OMP_MAX_ACTIVE_LEVELS and any parallel region of the host program.
int granted_threads(int wanted);

/// Fixes the size of this thread's teams, which oneDNN follows both when it plans a primitive and when it
/// runs one. OMP_DYNAMIC has no effect meanwhile.
class TeamSize {
 public:
  explicit TeamSize(int threads);
  TeamSize(const TeamSize&) = delete;
  TeamSize& operator=(const TeamSize&) = delete;
  ~TeamSize();

 private:
  int previous_threads_, previous_dynamic_;
};

/// The size that the innermost TeamSize has set.
int team_size();

/// Calls `work` where its parallel regions get exactly `threads`.
void run_with_team(int threads, const std::function<void()>& work);

}  // namespace lockstep::detail::inline libaccel::cpu
