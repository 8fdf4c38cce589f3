set(MPI_CXX_SKIP_MPICXX ON)
find_package(MPI REQUIRED COMPONENTS CXX)
find_package(Threads REQUIRED)

lockstep_library(distributed USES core LINKS Threads::Threads ${CMAKE_DL_LIBS})
target_link_libraries(lockstep_distributed PUBLIC MPI::MPI_CXX)
