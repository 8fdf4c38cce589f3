lockstep_test(loop_test
  SOURCES failures_test.cpp monitor_test.cpp ranks_test.cpp stopping_test.cpp summaries_test.cpp warm_start_test.cpp
  LIBRARIES Lockstep::lockstep lockstep_model_files lockstep_test_support lockstep_thread_communicator
)
