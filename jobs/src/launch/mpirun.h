#pragma once

#include <optional>
#include <string>
#include <vector>

#include "launch/hostfile.h"
#include "lockstep/commands.h"
#include "lockstep/detail/temporary_folder.h"

namespace lockstep::detail::inline libjobs {

/// The launcher that suits this program's MPI library.
Dialect own_dialect();

/// The command line of an MPI launcher.
class Mpirun {
 public:
  using Words = std::vector<std::string>;

  /// Rejects a launcher of the other dialect.
  explicit Mpirun(const commands::LaunchArguments& arguments, Dialect dialect = own_dialect());

  /// Runs `program`, with Lockstep's environment variables. A hostfile goes into `folder`, unless there are
  /// no `hosts`. Without `ranks` it starts one for each slot.
  Words command(const Hosts& hosts, const TemporaryFolder& folder, std::optional<int> ranks,
                const Words& program) const;

 private:
  Dialect dialect_;
  Words words_;
};

/// Under Slurm a launcher starts one daemon on each node, whose ranks inherit its cores. This makes those all
/// of the job's cores there, and not one task's.
void widen_slurm_steps();

}  // namespace lockstep::detail::inline libjobs
