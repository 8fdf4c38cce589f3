// How long this process waits for other ranks. MPI itself waits for ever for a rank that is stopped or cut
// off, so past the deadline the process prints what it was waiting for and exits with code 1.
#pragma once

#include <cstdint>

namespace lockstep::detail::inline libdistributed {

/// The seconds that a collective may take: the value of set_deadline(), else LOCKSTEP_DEADLINE, else 600.
double deadline();
void set_deadline(double seconds);

/// Names the job's stage for the timeout message: ("step", 12) or ("evaluation"). `name` must be a literal.
void set_stage(const char* name, std::int64_t number = -1);

}  // namespace lockstep::detail::inline libdistributed
