// What the operating system and the user allow this process.
#pragma once

#include <optional>

#include "lockstep/detail/cpus.h"
#include "lockstep/detail/threads.h"

namespace lockstep::detail::inline libdistributed {

/// The non-negative integer with which an environment variable starts, if it does.
std::optional<int> environment_number(const char* name);

/// The CPUs that this job may keep busy on this host: its control group's quota, or what Slurm has given it.
std::optional<double> cpu_allowance();

/// OMP_NUM_THREADS, which overrides any share that we work out.
std::optional<int> requested_threads();
/// The threads of a rank whose share of the CPUs is `share`, within OMP_THREAD_LIMIT.
int threads_to_use(int share);

}  // namespace lockstep::detail::inline libdistributed
