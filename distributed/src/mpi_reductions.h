#pragma once

#include <mpi.h>

#include "lockstep/detail/communicator.h"

namespace lockstep::detail::inline libdistributed {

/// A combiner on one element type, in MPI's terms. The handles last until MPI_Finalize.
struct MpiReduction {
  MPI_Datatype type;
  MPI_Op op;
};

MpiReduction reduction_of(DType dtype, Combiner combiner);

}  // namespace lockstep::detail::inline libdistributed
