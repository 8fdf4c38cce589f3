lockstep_test(compiler_test
  SOURCES precision_test.cpp recompute_test.cpp shards_test.cpp
  LIBRARIES Lockstep::layers lockstep_harness
)
