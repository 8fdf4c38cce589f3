find_package(Eigen3 REQUIRED)

lockstep_test(gan_test)
target_include_directories(gan_test PRIVATE ${PROJECT_SOURCE_DIR}/estimators/src)
target_link_libraries(gan_test PRIVATE Eigen3::Eigen)
