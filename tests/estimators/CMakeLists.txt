find_package(nlohmann_json 3.11 REQUIRED)
find_package(ZLIB REQUIRED)

add_library(lockstep_model_files STATIC model_files.cpp)
target_include_directories(lockstep_model_files PUBLIC ..)
target_link_libraries(lockstep_model_files PUBLIC Lockstep::core GTest::gtest PRIVATE nlohmann_json::nlohmann_json)
target_compile_options(lockstep_model_files PRIVATE -O0)
lockstep_compile_options(lockstep_model_files)

lockstep_test(estimators_test
  SOURCES estimator_test.cpp gan_test.cpp resume_test.cpp
  LIBRARIES Lockstep::lockstep lockstep_model_files lockstep_test_support lockstep_thread_communicator ZLIB::ZLIB
)
