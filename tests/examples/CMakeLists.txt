lockstep_test(examples_test SOURCES mfcc_test.cpp ${PROJECT_SOURCE_DIR}/examples/speech/mfcc.cpp)
target_include_directories(examples_test PRIVATE ${PROJECT_SOURCE_DIR}/examples)
