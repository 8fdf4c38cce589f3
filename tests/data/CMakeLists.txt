find_package(ZLIB REQUIRED)

lockstep_test(data_test
  SOURCES batches_test.cpp outputs_test.cpp readers_test.cpp
  LIBRARIES Lockstep::data ZLIB::ZLIB
)
