find_package(OpenMP REQUIRED COMPONENTS CXX)

lockstep_test(compiler_test
  SOURCES precision_test.cpp random_networks_test.cpp recompute_test.cpp shards_test.cpp
  LIBRARIES Lockstep::layers lockstep_harness lockstep_test_support OpenMP::OpenMP_CXX
)
target_include_directories(compiler_test PRIVATE ${PROJECT_SOURCE_DIR}/accel)
target_compile_definitions(compiler_test PRIVATE SELF="$<TARGET_FILE:compiler_test>")
