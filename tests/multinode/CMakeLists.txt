lockstep_test(multinode_test
  SOURCES launch_test.cpp main.cpp same_run_test.cpp
  LIBRARIES Lockstep::lockstep lockstep_model_files lockstep_test_support
)
target_compile_definitions(multinode_test PRIVATE
  CLUSTER="${CMAKE_CURRENT_SOURCE_DIR}/cluster.sh"
)
