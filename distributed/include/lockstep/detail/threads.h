// Dividing a host's CPUs among its ranks.
#pragma once

#include <filesystem>
#include <optional>
#include <vector>

#include "lockstep/detail/communicator.h"

namespace lockstep::detail::inline libdistributed {

/// The numbers of the CPUs on which a process may run, ascending.
using CpuSet = std::vector<int>;

/// The ranks of a job that run on one host.
struct Host {
  std::vector<CpuSet> ranks;
  int unseen_ranks = 0;         ///< outside the communicator, so their bindings are unknown
  int cpus = 1;                 ///< the CPUs that the job could use if it were not bound
  std::optional<double> quota;  ///< the CPUs that its control group or scheduler allows
};

/// The threads for the rank bound to `own`, one of `host.ranks`. Each CPU is divided among the ranks that may
/// use it, and the quota among all of them.
int thread_share(const Host& host, const CpuSet& own);

/// Whether the rank bound to `own` has fewer CPUs than `threads`. Such a rank must not spin while it waits.
bool is_oversubscribed(const Host& host, const CpuSet& own, int threads);

/// The CPUs that the job could use but no rank may run on.
int idle_cores(const Host& host);

/// idle_cores() of this rank's host. `mpirun -n 1`, for example, binds to one core and idles the rest. The
/// result is 0 without a launcher, or if OMP_NUM_THREADS is set. Not a collective.
int idle_cores(const Communicator& communicator);

/// The tightest CPU quota of this process's control group (v1 or v2) and those above it.
std::optional<double> cpu_quota(const std::filesystem::path& root = "/");

}  // namespace lockstep::detail::inline libdistributed
