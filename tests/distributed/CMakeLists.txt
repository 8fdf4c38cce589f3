# Programs that the tests start, with and without mpirun.
lockstep_executable(distributed_on_ranks
  SOURCES exchange_on_ranks.cpp on_ranks.cpp
  LIBRARIES lockstep_distributed GTest::gtest
)
lockstep_executable(distributed_scenarios SOURCES scenarios.cpp LIBRARIES lockstep_distributed)
target_include_directories(distributed_on_ranks PRIVATE .. ${PROJECT_SOURCE_DIR}/distributed/src)
target_include_directories(distributed_scenarios PRIVATE ${PROJECT_SOURCE_DIR}/distributed/src)
target_compile_options(distributed_on_ranks PRIVATE -O0)
set_target_properties(distributed_on_ranks distributed_scenarios
                      PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)

lockstep_test(distributed_test
  SOURCES job_test.cpp threads_test.cpp
  LIBRARIES lockstep_distributed lockstep_test_support
)
add_dependencies(distributed_test distributed_on_ranks distributed_scenarios)
target_compile_definitions(distributed_test PRIVATE ON_RANKS="$<TARGET_FILE:distributed_on_ranks>"
                                                    SCENARIOS="$<TARGET_FILE:distributed_scenarios>")

lockstep_test(distributed_plans_test
  SOURCES plans_test.cpp
  LIBRARIES Lockstep::layers lockstep_harness
)

lockstep_test(distributed_variables_test
  SOURCES variables_test.cpp
  LIBRARIES Lockstep::lockstep lockstep_model_files lockstep_thread_communicator
)
