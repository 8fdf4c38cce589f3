find_package(hwy REQUIRED)

lockstep_test(core_test
  SOURCES graph_test.cpp harness.cpp known_values_test.cpp op_cases.cpp ops_test.cpp passes_test.cpp
          random_graphs_test.cpp
  LIBRARIES Lockstep::accel lockstep_thread_communicator hwy::hwy
)
