lockstep_test(gan_test)
target_include_directories(gan_test PRIVATE ${PROJECT_SOURCE_DIR}/estimators/src)
