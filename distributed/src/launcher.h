#pragma once

#include <algorithm>
#include <optional>

namespace lockstep::detail::inline libdistributed {

/// The job as described by the environment variables of the launcher (mpirun, srun).
struct Launcher {
  int rank = 0;
  std::optional<int> ranks;
  std::optional<int> ranks_on_host;
  bool uses_pmi_port = false;  ///< MPICH's mpiexec then tells only its own library the number of ranks

  bool single_host() const { return ranks && ranks == ranks_on_host; }
  int fewest_ranks() const { return std::max({rank + 1, ranks.value_or(1), ranks_on_host.value_or(1)}); }
};

/// Empty if the process was started without a launcher.
std::optional<Launcher> find_launcher();

}  // namespace lockstep::detail::inline libdistributed
