lockstep_test(tables_test
  SOURCES choosing_test.cpp columns_test.cpp heads_test.cpp jobs_test.cpp metrics_test.cpp
  LIBRARIES Lockstep::lockstep lockstep_model_files lockstep_test_support lockstep_thread_communicator
)
add_dependencies(tables_test lockstep)
target_compile_definitions(tables_test PRIVATE LOCKSTEP="$<TARGET_FILE:lockstep>" SOURCE_DIR="${PROJECT_SOURCE_DIR}")
