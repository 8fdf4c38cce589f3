#pragma once

#include <optional>
#include <string>
#include <vector>

#include "launch/child_process.h"
#include "lockstep/detail/run_status.h"

namespace lockstep::detail::inline libjobs {

struct Outcome {
  std::optional<RunStatus> status;  ///< the job's last word
  std::optional<int> exit_code;     ///< of mpirun, unless it had to be ended
  JobIdentity identity;
  bool has_trained = false;
  bool has_hung = false;
  bool output_was_lost = false;
  bool stop_was_passed_on = false;
};

/// Runs one mpirun of a supervised job, passes on its output and any request to stop, and ends it if it
/// outlives the job or the job hangs. The job must speak within `start_timeout`.
Outcome run_attempt(const std::vector<std::string>& command, Seconds start_timeout);

}  // namespace lockstep::detail::inline libjobs
