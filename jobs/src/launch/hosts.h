#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "launch/child_process.h"
#include "lockstep/detail/temporary_folder.h"

namespace lockstep::detail::inline libjobs {

struct Host {
  std::string name;
  std::string lines;         ///< of the hostfile, as written
  std::optional<int> slots;  ///< if those give them; else mpirun counts the cores
};
using Hosts = std::vector<Host>;

/// Reads Open MPI's format: a host on each line, with `slots=N` and other options after it.
Hosts read_hostfile(const std::filesystem::path& file);

/// The ranks to start on `left`, a part of `all`, of a job that asked for `ranks` on all. Spare slots are
/// used up before the job shrinks.
int ranks_on(const Hosts& left, const Hosts& all, int ranks);

/// Writes a hostfile for mpirun into `folder`, and returns its path.
std::string write_hostfile(const Hosts& hosts, const TemporaryFolder& folder);

/// The hosts on which `mpirun` can start a program in time, which takes the way that the job will take.
/// One that fails is tried again until then. It warns of the others.
Hosts answering(const Hosts& hosts, const std::vector<std::string>& mpirun, Seconds timeout);

}  // namespace lockstep::detail::inline libjobs
