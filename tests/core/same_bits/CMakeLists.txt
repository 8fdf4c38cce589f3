lockstep_test(same_bits_test LIBRARIES Lockstep::layers lockstep_distributed lockstep_harness lockstep_test_support hwy::hwy)
target_include_directories(same_bits_test PRIVATE ${PROJECT_SOURCE_DIR}/distributed/src)
