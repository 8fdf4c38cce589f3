// The CPUs that the operating system allows us, by their numbers, ascending.
#pragma once

#include <vector>

namespace lockstep::detail::inline libbase {

/// Those of this process. A host program's OpenMP pins the main thread to one of them under OMP_PROC_BIND,
/// which does not count.
std::vector<int> bound_cpus();

/// Lets the calling thread run on all of `cpus`, since a new thread inherits its creator's pin.
void unpin_thread(const std::vector<int>& cpus = bound_cpus());

/// How many CPUs this process could use if it were not bound.
int unbound_cpu_count();

}  // namespace lockstep::detail::inline libbase
