find_package(hwy REQUIRED)

lockstep_test(core_test
  SOURCES harness.cpp op_cases.cpp ops_test.cpp
  LIBRARIES Lockstep::accel lockstep_thread_communicator hwy::hwy
)
