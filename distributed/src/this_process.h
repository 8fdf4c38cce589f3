// What the operating system and the user allow this process.
#pragma once

#include <optional>

#include "lockstep/detail/threads.h"

namespace lockstep::detail::inline libdistributed {

/// The non-negative integer with which an environment variable starts, if it does.
std::optional<int> environment_number(const char* name);

/// OMP_NUM_THREADS, which overrides any share that we work out.
std::optional<int> requested_threads();

CpuSet bound_cpus();

/// How many CPUs this process could use if it were not bound.
int unbound_cpu_count();

}  // namespace lockstep::detail::inline libdistributed
