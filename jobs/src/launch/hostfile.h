#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

namespace lockstep::detail::inline libjobs {

/// Hydra is the launcher of MPICH, and of the libraries that derive from it.
enum class Dialect : std::uint8_t { open_mpi, hydra };

struct Host {
  std::string name;
  std::optional<int> slots;  ///< if unset, Open MPI counts the cores
  std::string options = {};  ///< the other words of its lines, each after a space
};
using Hosts = std::vector<Host>;

/// Reads a host from each line, with `:N` or `slots=N` and other options after it. Where a line means one
/// thing to Open MPI and another to Hydra, `dialect` decides.
Hosts read_hostfile(const std::filesystem::path& file, Dialect dialect);

std::string hostfile_text(const Hosts& hosts, Dialect dialect);

}  // namespace lockstep::detail::inline libjobs
