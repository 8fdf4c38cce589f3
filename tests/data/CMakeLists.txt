find_package(ZLIB REQUIRED)

lockstep_test(data_test
  SOURCES batches_test.cpp csv_test.cpp outputs_test.cpp readers_test.cpp streaming_test.cpp
  LIBRARIES Lockstep::data ZLIB::ZLIB
)
target_include_directories(data_test PRIVATE ${PROJECT_SOURCE_DIR}/data/src)
