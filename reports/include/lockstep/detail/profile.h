#pragma once

#include <deque>
#include <filesystem>
#include <map>

#include "lockstep/detail/program.h"

namespace lockstep::detail::inline libreports {

/// Where the time of one rank's training steps went.
struct Profile {
  /// A batch size, and for each phase whether it runs.
  using PlanKey = std::pair<std::int64_t, std::vector<bool>>;
  /// The steps of one plan, added up.
  struct Totals {
    PlanReport plan;
    std::vector<std::int64_t> nanoseconds;  ///< by kernel
    std::int64_t steps = 0, step_nanoseconds = 0;
  };
  struct Step {
    std::int64_t number = 0;
    PlanKey plan;
    std::int64_t start = 0, end = 0;
    std::vector<KernelTime> launches;
  };

  std::map<PlanKey, Totals> by_plan;
  std::deque<Step> latest;
};

/// The latest steps in Chrome's trace format, in microseconds. Each event ends in a comma.
std::string trace_events(const Profile& profile, int rank, std::int64_t clock_shift);
/// Writes profile.txt, and profile.json with the `events` of all ranks. Returns a summary for the log.
std::string write_profile(const std::filesystem::path& model_dir, const Profile& profile,
                          const std::string& events);

}  // namespace lockstep::detail::inline libreports
