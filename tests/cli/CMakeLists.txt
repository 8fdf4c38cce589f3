lockstep_test(cli_test
  SOURCES changed_job_test.cpp commands_test.cpp directory_state_test.cpp launch_test.cpp long_runs_test.cpp
          pixels_test.cpp runs_test.cpp safeguards_test.cpp signature_test.cpp stored_models_test.cpp
          users_files_test.cpp
  LIBRARIES Lockstep::lockstep lockstep_model_files lockstep_test_support
)
add_library(no_flock MODULE no_flock.cpp)
lockstep_compile_options(no_flock)
target_compile_definitions(cli_test PRIVATE NO_FLOCK="$<TARGET_FILE:no_flock>")
add_dependencies(cli_test lockstep no_flock)
target_compile_definitions(cli_test PRIVATE LOCKSTEP="$<TARGET_FILE:lockstep>" SOURCE_DIR="${PROJECT_SOURCE_DIR}"
                                            LOCKSTEP_MPIEXEC="${MPIEXEC_EXECUTABLE}")

if(LOCKSTEP_BUILD_EXAMPLES)
  add_dependencies(cli_test custom_model_fn custom_gan)
  target_compile_definitions(cli_test PRIVATE CUSTOM_MODEL_FN="$<TARGET_FILE:custom_model_fn>"
                                              CUSTOM_GAN="$<TARGET_FILE:custom_gan>")
endif()
