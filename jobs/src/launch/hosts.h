#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "launch/child_process.h"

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

/// A hostfile for mpirun, removed with this object.
class TemporaryHostfile {
 public:
  explicit TemporaryHostfile(const Hosts& hosts);
  TemporaryHostfile(const TemporaryHostfile&) = delete;
  TemporaryHostfile& operator=(const TemporaryHostfile&) = delete;
  ~TemporaryHostfile();

  const std::string& path() const { return path_; }

 private:
  std::string path_;
};

/// The hosts on which `mpirun` can start a program in time, which takes the way that the job will take.
/// One that fails is tried again until then. It warns of the others.
Hosts answering(const Hosts& hosts, const std::vector<std::string>& mpirun, Seconds timeout);

}  // namespace lockstep::detail::inline libjobs
