#pragma once

#include <deque>
#include <map>

#include "run/session.h"

namespace lockstep::detail {

/// Where the time of training steps goes: totals over the run, and a trace of its last steps.
class Profiler {
 public:
  explicit Profiler(Program& program) : program_(program) {}

  /// Returns the list that the step's launches go to.
  std::vector<KernelTime>& begin_step(std::int64_t number, std::int64_t batch);
  /// Ends the step, once its hooks have run and the next batch is there.
  void end_step();

  /// Writes rank 0's table and the trace of all ranks. All ranks call it.
  void report(const Session& session) const;

 private:
  struct TimedStep {
    std::int64_t number = 0, batch = 0, start = 0, end = 0;
    std::vector<KernelTime> launches;
  };
  /// The steps of one batch size.
  struct Totals {
    PlanReport plan;
    std::vector<std::int64_t> nanoseconds;  ///< by kernel
    std::int64_t steps = 0, step_nanoseconds = 0;
  };

  std::string table_text() const;
  std::string trace_events(int rank, std::int64_t clock_shift) const;

  Program& program_;
  std::map<std::int64_t, Totals> by_batch_;
  std::deque<TimedStep> latest_;
};

}  // namespace lockstep::detail
