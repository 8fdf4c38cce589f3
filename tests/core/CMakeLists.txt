lockstep_test(core_test LIBRARIES lockstep_harness)
add_subdirectory(compiler)
add_subdirectory(same_bits)
