lockstep_test(tables_test
  SOURCES categories_test.cpp choosing_test.cpp columns_test.cpp dates_test.cpp heads_test.cpp jobs_test.cpp
          labels_test.cpp metrics_test.cpp stored_encodings_test.cpp
  LIBRARIES Lockstep::lockstep lockstep_model_files lockstep_test_support lockstep_thread_communicator
)
target_include_directories(tables_test PRIVATE ${PROJECT_SOURCE_DIR}/estimators/src)
add_dependencies(tables_test lockstep)
target_compile_definitions(tables_test PRIVATE LOCKSTEP="$<TARGET_FILE:lockstep>" SOURCE_DIR="${PROJECT_SOURCE_DIR}")
