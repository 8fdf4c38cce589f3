lockstep_test(cli_test)
if(LOCKSTEP_BUILD_EXAMPLES)
  add_dependencies(cli_test custom_model_fn custom_gan char_gpt vae stylegan2)
  target_compile_definitions(cli_test PRIVATE CUSTOM_MODEL_FN="$<TARGET_FILE:custom_model_fn>"
                                              CUSTOM_GAN="$<TARGET_FILE:custom_gan>"
                                              EXAMPLES="$<TARGET_FILE_DIR:vae>")
endif()
