find_package(GTest REQUIRED)
include(GoogleTest)

# One GoogleTest program per folder. Tests are built without optimisation, which halves their compile time.
function(lockstep_test name)
  lockstep_executable(${name} ${ARGN})
  target_link_libraries(${name} PRIVATE GTest::gtest_main)
  target_include_directories(${name} PRIVATE ${PROJECT_SOURCE_DIR}/tests)
  target_compile_options(${name} PRIVATE -O0)
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
  gtest_discover_tests(${name} DISCOVERY_MODE PRE_TEST PROPERTIES TIMEOUT 300)
endfunction()

add_library(lockstep_test_support STATIC support/command.cpp)
target_include_directories(lockstep_test_support PUBLIC .)
target_compile_definitions(lockstep_test_support PRIVATE LOCKSTEP_MPIEXEC="${MPIEXEC_EXECUTABLE}")
lockstep_compile_options(lockstep_test_support)

find_package(Threads REQUIRED)
add_library(lockstep_thread_communicator STATIC support/thread_communicator.cpp)
target_include_directories(lockstep_thread_communicator PUBLIC .)
target_link_libraries(lockstep_thread_communicator PUBLIC Lockstep::core PRIVATE Threads::Threads)
lockstep_compile_options(lockstep_thread_communicator)

add_subdirectory(core)
add_subdirectory(settings)
add_subdirectory(data)
add_subdirectory(distributed)
