find_package(ZLIB REQUIRED)

find_program(LOCKSTEP_CLANG NAMES clang++-22 clang++)
include(CMakeDependentOption)
cmake_dependent_option(LOCKSTEP_BUILD_FUZZERS "Offer the targets fuzz_*, which Clang builds" ON LOCKSTEP_CLANG OFF)
if(NOT LOCKSTEP_BUILD_FUZZERS)
  return()
endif()

# libFuzzer needs Clang. It compiles only the sources under test, whose objects take the place of their twins in
# the ordinary libraries, so there is no second build of the project.
function(use_clang target)
  set(launcher ${CMAKE_CURRENT_SOURCE_DIR}/swap-compiler ${LOCKSTEP_CLANG})
  set_target_properties(${target} PROPERTIES
    CXX_COMPILER_LAUNCHER "${launcher}" CXX_LINKER_LAUNCHER "${launcher}"
    EXCLUDE_FROM_ALL ON EXPORT_COMPILE_COMMANDS OFF RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/fuzz
  )
  target_compile_options(${target} PRIVATE -O1 -gline-tables-only -UNDEBUG -D_GLIBCXX_ASSERTIONS
                                           -fsanitize=fuzzer-no-link,address,undefined -fno-sanitize-recover=all)
  target_link_options(${target} PRIVATE -fsanitize=fuzzer,address,undefined)
  # Conda's GCC searches its environment unasked, so CMake does not name it.
  foreach(prefix IN LISTS CMAKE_PREFIX_PATH)
    target_compile_options(${target} PRIVATE -isystem${prefix}/include)
    target_link_options(${target} PRIVATE -L${prefix}/lib LINKER:-rpath,${prefix}/lib)
  endforeach()
endfunction()

# The SOURCES are relative to the project's root.
function(instrumented name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;LIBRARIES")
  list(TRANSFORM arg_SOURCES PREPEND ${PROJECT_SOURCE_DIR}/)
  add_library(${name} OBJECT ${arg_SOURCES})
  target_include_directories(${name} PRIVATE ${PROJECT_SOURCE_DIR}/data/src ${PROJECT_SOURCE_DIR}/estimators/src)
  target_link_libraries(${name} PUBLIC ${arg_LIBRARIES})
  use_clang(${name})
endfunction()

function(fuzzer target)
  add_executable(fuzz_${target} entry.cpp)
  target_compile_definitions(fuzz_${target} PRIVATE LOCKSTEP_FUZZ_TARGET=${target})
  target_link_libraries(fuzz_${target} PRIVATE ${ARGN})
  use_clang(fuzz_${target})
endfunction()

instrumented(fuzzed_files
  SOURCES core/src/array.cpp core/src/shape.cpp data/src/gzip.cpp data/src/input_file.cpp data/src/sources.cpp
          data/src/spill_store.cpp tests/fuzz/reading.cpp
  LIBRARIES Lockstep::data ZLIB::ZLIB
)
instrumented(fuzzed_arrays
  SOURCES data/src/encoding.cpp data/src/idx.cpp data/src/npy.cpp data/src/npy_header.cpp data/src/transforms.cpp
          tests/fuzz/arrays.cpp
  LIBRARIES Lockstep::data ZLIB::ZLIB
)
fuzzer(idx fuzzed_files fuzzed_arrays)
fuzzer(npy fuzzed_files fuzzed_arrays)
