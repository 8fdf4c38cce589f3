// For programs that use MPI themselves.
#pragma once

#include <mpi.h>

#include <memory>

#include "lockstep/distributed.h"

namespace lockstep {

/// Wraps an MPI communicator. All its ranks must make this call. Lockstep uses a duplicate, so your messages
/// never mix with its own, and you may free `ranks` at once. The result may outlive MPI_Finalize.
std::shared_ptr<Communicator> mpi_communicator(MPI_Comm ranks);

}  // namespace lockstep
