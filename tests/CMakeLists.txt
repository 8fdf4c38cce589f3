# Each library has its tests in the folder of its name.
find_package(GTest REQUIRED)
find_package(hwy REQUIRED)
find_package(nlohmann_json 3.11 REQUIRED)
find_package(Threads REQUIRED)
find_package(ZLIB REQUIRED)
include(GoogleTest)

# Tests are built without optimisation, which halves their compile time.
function(lockstep_test_options target)
  target_include_directories(${target} PUBLIC ${PROJECT_SOURCE_DIR}/tests)
  target_compile_options(${target} PRIVATE -O0 -pthread)
  target_link_libraries(${target} PUBLIC GTest::gtest)
  set_target_properties(${target} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
  lockstep_compile_options(${target})
endfunction()

add_library(lockstep_test_precompiled OBJECT ${PROJECT_BINARY_DIR}/precompiled.cpp)
lockstep_test_options(lockstep_test_precompiled)
target_precompile_headers(lockstep_test_precompiled PRIVATE ${LOCKSTEP_STANDARD_HEADERS} <fstream> <random> <thread>
                                                            <gtest/gtest.h>)

# lockstep_test(NAME [SOURCES FILE...] [LIBRARIES TARGET...])
# One GoogleTest program. By default it has all the folder's *_test.cpp, links all of Lockstep and the helpers of
# support/, and can run the `lockstep` program.
function(lockstep_test name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;LIBRARIES")
  if(NOT arg_SOURCES)
    file(GLOB arg_SOURCES CONFIGURE_DEPENDS *_test.cpp)
  endif()
  if(NOT arg_LIBRARIES)
    set(arg_LIBRARIES Lockstep::lockstep lockstep_harness lockstep_model_files lockstep_test_support ZLIB::ZLIB)
  endif()
  add_executable(${name} ${arg_SOURCES})
  lockstep_test_options(${name})
  target_link_libraries(${name} PRIVATE ${arg_LIBRARIES} GTest::gtest_main)
  target_precompile_headers(${name} REUSE_FROM lockstep_test_precompiled)
  target_compile_definitions(${name} PRIVATE SOURCE_DIR="${PROJECT_SOURCE_DIR}" SELF="$<TARGET_FILE:${name}>"
                             FIXTURES="${PROJECT_SOURCE_DIR}/tests/fixtures" LOCKSTEP_MPIEXEC="${MPIEXEC_EXECUTABLE}")
  if(Lockstep::lockstep IN_LIST arg_LIBRARIES)
    add_dependencies(${name} lockstep)
    target_compile_definitions(${name} PRIVATE LOCKSTEP="$<TARGET_FILE:lockstep>")
  endif()
  gtest_discover_tests(${name} DISCOVERY_MODE PRE_TEST PROPERTIES TIMEOUT 300)
endfunction()

get_property(libraries GLOBAL PROPERTY LOCKSTEP_LIBRARIES)
foreach(folder support ${libraries} cli examples peers multinode fuzz install python scripts)
  add_subdirectory(${folder})
endforeach()
