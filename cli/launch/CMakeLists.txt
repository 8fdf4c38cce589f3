target_sources(lockstep PRIVATE
  attempt.cpp
  child_process.cpp
  hosts.cpp
  launch.cpp
  stop_requests.cpp
)
target_include_directories(lockstep PRIVATE ..)
target_compile_definitions(lockstep PRIVATE LOCKSTEP_MPIEXEC="${MPIEXEC_EXECUTABLE}")
