cmake_minimum_required(VERSION 3.25)
project(Lockstep VERSION 0.1.0 LANGUAGES CXX)

option(LOCKSTEP_BUILD_TESTS "Build the tests" ${PROJECT_IS_TOP_LEVEL})
option(LOCKSTEP_BUILD_EXAMPLES "Build the examples" ${PROJECT_IS_TOP_LEVEL})
option(LOCKSTEP_BUILD_BENCHMARKS "Build the benchmarks" ${PROJECT_IS_TOP_LEVEL})
option(LOCKSTEP_BUILD_PYTHON "Build the Python package, which needs nanobind and LOCKSTEP_INSTALL" OFF)
option(LOCKSTEP_INSTALL "Make the rules for cmake --install and CPack" ${PROJECT_IS_TOP_LEVEL})
option(LOCKSTEP_UNITY_BUILD "Compile the files of each folder as one unit, which halves a full build" ON)
option(LOCKSTEP_WERROR "Treat warnings as errors" OFF)

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
# conda's compiler does not know these folders. If MPI lay there, they would enter the run path and hide conda's libraries.
list(APPEND CMAKE_CXX_IMPLICIT_LINK_DIRECTORIES /usr/lib/${CMAKE_SYSTEM_PROCESSOR}-linux-gnu /usr/lib64)

include(cmake/targets.cmake)

# From the lowest to the highest. Each may use only those before it; see docs/architecture.md.
foreach(folder base core layers data distributed accel tables store interop pretrained reports train estimators jobs cli)
  add_subdirectory(${folder})
endforeach()

if(LOCKSTEP_INSTALL)
  include(cmake/install.cmake)
endif()

if(LOCKSTEP_BUILD_PYTHON)
  add_subdirectory(python)
endif()

if(LOCKSTEP_BUILD_EXAMPLES)
  add_subdirectory(examples/dnn)
  add_subdirectory(examples/gan)
  add_subdirectory(examples/speech)
endif()

if(LOCKSTEP_BUILD_BENCHMARKS)
  add_subdirectory(benchmarks)
endif()

if(LOCKSTEP_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
