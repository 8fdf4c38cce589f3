find_package(libzip REQUIRED)
find_package(nlohmann_json 3.11 REQUIRED)

lockstep_test(interop_test
  SOURCES keras_fixtures.cpp keras_faults_test.cpp keras_test.cpp
  LIBRARIES Lockstep::lockstep lockstep_thread_communicator libzip::zip nlohmann_json::nlohmann_json
)
target_compile_definitions(interop_test PRIVATE KERAS_FIXTURES="${PROJECT_SOURCE_DIR}/tests/fixtures/keras")
