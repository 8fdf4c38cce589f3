// For programs that use MPI themselves.
#pragma once

#include <mpi.h>

#include <memory>

#include "lockstep/distributed.h"

namespace lockstep {

/// The ranks of `ranks`, all of which make this call. It works on a duplicate, so your messages and
/// Lockstep's never meet and you may free yours at once. The result may outlive MPI_Finalize.
std::shared_ptr<Communicator> mpi_communicator(MPI_Comm ranks);

}  // namespace lockstep
