find_package(OpenMP REQUIRED COMPONENTS CXX)

lockstep_test(compiler_test LIBRARIES Lockstep::layers lockstep_harness lockstep_test_support OpenMP::OpenMP_CXX)
target_include_directories(compiler_test PRIVATE ${PROJECT_SOURCE_DIR}/accel ${PROJECT_SOURCE_DIR}/core/src)
set_target_properties(compiler_test PROPERTIES DISABLE_PRECOMPILE_HEADERS ON)  # OpenMP does not suit it
