#pragma once

#include <optional>

namespace lockstep::detail::inline libdistributed {

/// The job as described by the environment variables of the launcher (mpirun, srun).
struct Launcher {
  int rank = 0;
  std::optional<int> ranks;
  std::optional<int> ranks_on_host;
  bool uses_pmi_port = false;  ///< MPICH's mpiexec then tells only its own library the number of ranks

  bool single_host() const { return ranks && ranks == ranks_on_host; }
};

/// Empty if the process was started without a launcher.
std::optional<Launcher> find_launcher();

}  // namespace lockstep::detail::inline libdistributed
