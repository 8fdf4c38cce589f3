#pragma once

#include <deque>
#include <map>

#include "lockstep/detail/profile.h"
#include "lockstep/detail/session.h"

namespace lockstep::detail::inline libtrain {

/// Where the time of training steps goes: totals over the run, and a trace of its last steps.
class Profiler {
 public:
  /// Returns the list that the step's launches go to.
  std::vector<KernelTime>& begin_step(std::int64_t number, const Profile::PlanKey& plan, Program& program);
  /// Ends the step, once its hooks have run and the next batch is there.
  void end_step();

  /// Writes rank 0's table and the trace of all ranks. All ranks call it.
  void report(const Session& session) const;

 private:
  Profile profile_;
};

}  // namespace lockstep::detail::inline libtrain
