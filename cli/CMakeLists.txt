find_package(CLI11 2.4 REQUIRED)

lockstep_executable(lockstep
  SOURCES common.cpp devices.cpp explain.cpp export.cpp generate.cpp job_commands.cpp main.cpp predict.cpp self_test.cpp
  LIBRARIES Lockstep::lockstep Lockstep::accel CLI11::CLI11
)
target_compile_definitions(lockstep PRIVATE LOCKSTEP_VERSION="${PROJECT_VERSION}")
add_subdirectory(launch)
