lockstep_test(layers_test
  SOURCES layers_test.cpp
  LIBRARIES Lockstep::layers Lockstep::accel lockstep_yaml
)

find_package(hwy REQUIRED)

lockstep_test(training_test
  SOURCES ../core/harness.cpp formulas_test.cpp initializers_test.cpp keras_numbers_test.cpp optimizers_test.cpp
  LIBRARIES Lockstep::layers Lockstep::accel lockstep_yaml lockstep_thread_communicator hwy::hwy
)
target_compile_definitions(training_test PRIVATE LOCKSTEP_FIXTURES="${PROJECT_SOURCE_DIR}/tests/fixtures")
