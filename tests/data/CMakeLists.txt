find_package(ZLIB REQUIRED)

lockstep_test(data_test
  SOURCES batches_test.cpp csv_test.cpp outputs_test.cpp pictures_test.cpp readers_test.cpp row_history_test.cpp streaming_test.cpp
          changed_files_test.cpp csv_guesses_test.cpp folder_guesses_test.cpp text_encoding_test.cpp
  LIBRARIES Lockstep::data ZLIB::ZLIB
)
target_include_directories(data_test PRIVATE ${PROJECT_SOURCE_DIR}/data/src)
target_compile_definitions(data_test PRIVATE FIXTURES="${PROJECT_SOURCE_DIR}/tests/fixtures")

lockstep_test(csv_jobs_test
  SOURCES csv_jobs_test.cpp reading_jobs_test.cpp
  LIBRARIES Lockstep::lockstep lockstep_model_files lockstep_test_support
)
add_dependencies(csv_jobs_test lockstep)
target_compile_definitions(csv_jobs_test PRIVATE LOCKSTEP="$<TARGET_FILE:lockstep>")
