lockstep_test(jobs_test)
target_include_directories(jobs_test PRIVATE ${PROJECT_SOURCE_DIR}/jobs/src)
target_link_libraries(jobs_test PRIVATE hwy::hwy)
