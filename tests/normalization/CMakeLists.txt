lockstep_test(normalization_test
  SOURCES batch_norm_test.cpp runs_test.cpp virtual_batch_norm_test.cpp
  LIBRARIES Lockstep::lockstep lockstep_harness lockstep_model_files lockstep_test_support
)
target_compile_definitions(normalization_test PRIVATE LOCKSTEP="$<TARGET_FILE:lockstep>")
add_dependencies(normalization_test lockstep)
