lockstep_test(gan_test
  SOURCES distances_test.cpp jobs_test.cpp losses_test.cpp no_effect_test.cpp spectral_norm_test.cpp training_test.cpp
  LIBRARIES Lockstep::lockstep Lockstep::accel lockstep_model_files lockstep_test_support lockstep_thread_communicator
)
add_dependencies(gan_test lockstep)
target_include_directories(gan_test PRIVATE ${PROJECT_SOURCE_DIR}/estimators/src)
target_compile_definitions(gan_test PRIVATE LOCKSTEP="$<TARGET_FILE:lockstep>"
                                            FIXTURES="${PROJECT_SOURCE_DIR}/tests/fixtures")
