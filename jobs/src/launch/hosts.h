#pragma once

#include "launch/child_process.h"
#include "launch/mpirun.h"

namespace lockstep::detail::inline libjobs {

/// The ranks to start on `left`, a part of `all`, of a job that asked for `ranks` on all. Spare slots are
/// used up before the job shrinks.
int ranks_on(const Hosts& left, const Hosts& all, int ranks);

/// The hosts on which `mpirun` can start a program in time, which takes the way that the job will take.
/// One that fails is tried again until then. It warns of the others.
Hosts answering(const Hosts& hosts, const Mpirun& mpirun, Seconds timeout);

}  // namespace lockstep::detail::inline libjobs
