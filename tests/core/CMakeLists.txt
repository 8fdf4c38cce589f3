lockstep_test(core_test LIBRARIES lockstep_harness)
target_include_directories(core_test SYSTEM PRIVATE ${DLPACK_INCLUDE_DIR})
add_subdirectory(compiler)
add_subdirectory(same_bits)
