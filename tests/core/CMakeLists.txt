find_package(hwy REQUIRED)

add_library(lockstep_harness STATIC harness.cpp)
target_link_libraries(lockstep_harness PUBLIC Lockstep::accel lockstep_thread_communicator GTest::gtest PRIVATE hwy::hwy)
target_compile_options(lockstep_harness PRIVATE -O0)
lockstep_compile_options(lockstep_harness)

lockstep_test(core_test
  SOURCES allocation_test.cpp fast_paths_test.cpp graph_test.cpp known_values_test.cpp ops_test.cpp
          passes_test.cpp random_graphs_test.cpp
  LIBRARIES lockstep_harness
)
