set(MPI_CXX_SKIP_MPICXX ON)
find_package(MPI REQUIRED COMPONENTS CXX)
find_package(Threads REQUIRED)

lockstep_library(distributed
  src/agreement.cpp
  src/channels.cpp
  src/combine.cpp
  src/courier.cpp
  src/cpu_quota.cpp
  src/failure.cpp
  src/host_window.cpp
  src/launcher.cpp
  src/mpi_communicator.cpp
  src/mpi_exchange.cpp
  src/mpi_reductions.cpp
  src/poller.cpp
  src/run_main.cpp
  src/shared_memory.cpp
  src/single_process.cpp
  src/this_process.cpp
  src/threads.cpp
  src/waiter.cpp
  src/watchdog.cpp
  src/wire_format.cpp
  src/world.cpp
)
target_link_libraries(lockstep_distributed PUBLIC lockstep_core MPI::MPI_CXX PRIVATE Threads::Threads ${CMAKE_DL_LIBS})
