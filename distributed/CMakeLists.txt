set(MPI_CXX_SKIP_MPICXX ON)
find_package(MPI REQUIRED COMPONENTS CXX)
find_package(Threads REQUIRED)

lockstep_library(distributed
  src/agreement.cpp
  src/cpu_quota.cpp
  src/failure.cpp
  src/launcher.cpp
  src/mpi_communicator.cpp
  src/mpi_reductions.cpp
  src/run_main.cpp
  src/single_process.cpp
  src/this_process.cpp
  src/threads.cpp
  src/world.cpp
)
target_link_libraries(lockstep_distributed PUBLIC lockstep_core MPI::MPI_CXX PRIVATE Threads::Threads)
