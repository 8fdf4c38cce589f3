function(lockstep_compile_options target)
  target_compile_features(${target} PUBLIC cxx_std_20)
  # Options are structs filled by designated initializers, which leave fields out on purpose.
  target_compile_options(${target} PRIVATE -Wall -Wextra -Wpedantic -Wshadow -Wno-missing-field-initializers
                                           $<$<BOOL:${LOCKSTEP_WERROR}>:-Werror>)
  # A product and a sum that the compiler fuses for one instruction set would round otherwise on another.
  target_compile_options(${target} PRIVATE -ffp-contract=off)
  # GCC takes a .cpp file that a unity build includes for a header, where private types would be a fault.
  target_compile_options(${target} PRIVATE $<$<CXX_COMPILER_ID:GNU>:-Wno-subobject-linkage>)
endfunction()

# For code that sets up and steers the work, and runs no kernel itself. -O1 takes a third off its compile time.
function(lockstep_cold target)
  target_compile_options(${target} PRIVATE $<$<CONFIG:Release>:-O1>)
endfunction()

# lockstep_sources(TARGET FOLDER...): adds every .cpp file right in those folders. The files of one folder compile as
# one unit, unless LOCKSTEP_UNITY_BUILD is off.
function(lockstep_sources target)
  foreach(folder IN LISTS ARGN)
    file(GLOB sources CONFIGURE_DEPENDS ${folder}/*.cpp)
    target_sources(${target} PRIVATE ${sources})
    cmake_path(GET folder FILENAME group)
    string(REPLACE . top group ${group})
    set_property(SOURCE ${sources} TARGET_DIRECTORY ${target} PROPERTY UNITY_GROUP ${group})
  endforeach()
  set_target_properties(${target} PROPERTIES UNITY_BUILD ${LOCKSTEP_UNITY_BUILD} UNITY_BUILD_MODE GROUP
                                             UNITY_BUILD_RELOCATABLE ON)
endfunction()

# Keeps files out of their folder's unit. Highway includes such a file again for each instruction set.
function(lockstep_compile_alone)
  set_source_files_properties(${ARGN} PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
endfunction()

# lockstep_library(NAME [USES LIBRARY...] [LINKS TARGET...] [COLD | OWN_HEADER])
# The library of one folder, from the files in its src/ and one level below. It sees the include/ of the Lockstep libraries that it
# USES and of no other, which keeps their order. LINKS are other projects' libraries. COLD is for a library
# without a hot loop. OWN_HEADER is for one whose flags do not suit a shared precompiled header.
function(lockstep_library name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "COLD;OWN_HEADER" "" "USES;LINKS")
  set(target lockstep_${name})
  add_library(${target} STATIC)
  add_library(Lockstep::${name} ALIAS ${target})
  set_property(GLOBAL APPEND PROPERTY LOCKSTEP_LIBRARIES ${name})
  file(GLOB folders CONFIGURE_DEPENDS LIST_DIRECTORIES true src/*)
  list(FILTER folders EXCLUDE REGEX "\\.[a-z]+$")
  lockstep_sources(${target} src ${folders})
  list(TRANSFORM arg_USES PREPEND lockstep_)
  target_link_libraries(${target} PUBLIC ${arg_USES} PRIVATE ${arg_LINKS})
  target_include_directories(${target} PUBLIC include PRIVATE src)
  set_target_properties(${target} PROPERTIES POSITION_INDEPENDENT_CODE ON)
  target_compile_options(${target} PRIVATE -fno-semantic-interposition -pthread)
  lockstep_compile_options(${target})
  if(arg_OWN_HEADER)
    target_precompile_headers(${target} PRIVATE ${LOCKSTEP_STANDARD_HEADERS})
  elseif(arg_COLD)
    lockstep_cold(${target})
    target_precompile_headers(${target} REUSE_FROM lockstep_precompiled_cold)
  else()
    target_precompile_headers(${target} REUSE_FROM lockstep_precompiled)
  endif()
endfunction()

# Most files parse these, so they are parsed once.
set(LOCKSTEP_STANDARD_HEADERS <algorithm> <array> <chrono> <cmath> <filesystem> <functional> <map> <memory> <mutex>
    <numeric> <optional> <ranges> <set> <span> <string> <unordered_map> <variant> <vector>)
file(CONFIGURE OUTPUT precompiled.cpp CONTENT "")
foreach(target lockstep_precompiled lockstep_precompiled_cold)
  add_library(${target} OBJECT ${PROJECT_BINARY_DIR}/precompiled.cpp)
  set_target_properties(${target} PROPERTIES POSITION_INDEPENDENT_CODE ON)
  target_compile_options(${target} PRIVATE -fno-semantic-interposition -pthread)
  target_precompile_headers(${target} PRIVATE ${LOCKSTEP_STANDARD_HEADERS})
  lockstep_compile_options(${target})
endforeach()
lockstep_cold(lockstep_precompiled_cold)

function(lockstep_executable name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;LIBRARIES")
  add_executable(${name} ${arg_SOURCES})
  target_link_libraries(${name} PRIVATE ${arg_LIBRARIES})
  lockstep_compile_options(${name})
endfunction()

# An optional part, which detail::find_module() finds when the program runs. LIBRARIES names other projects'. If it
# EXTENDS a library of Lockstep, it takes that one's symbols from the program that loads it.
function(lockstep_module name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "EXTENDS" "SOURCES;LIBRARIES")
  add_library(${name} MODULE ${arg_SOURCES})
  target_link_libraries(${name} PRIVATE ${arg_LIBRARIES})
  set_target_properties(${name} PROPERTIES PREFIX "" LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/lockstep)
  lockstep_compile_options(${name})
  if(arg_EXTENDS)
    target_include_directories(${name} PRIVATE $<TARGET_PROPERTY:lockstep_${arg_EXTENDS},INTERFACE_INCLUDE_DIRECTORIES>)
    target_link_options(lockstep_${arg_EXTENDS} INTERFACE LINKER:--export-dynamic)
    if(SKBUILD)  # Python does not offer an extension's symbols to other modules
      target_link_libraries(${name} PRIVATE lockstep_shared)
    endif()
  endif()
  set_property(GLOBAL APPEND PROPERTY LOCKSTEP_MODULES ${name})
endfunction()

# The code for some .proto files, in a target of its own, which our warnings leave alone.
function(lockstep_messages name)
  find_package(Protobuf CONFIG QUIET)
  if(NOT Protobuf_FOUND)
    find_package(Protobuf REQUIRED)
  endif()
  set(generated ${CMAKE_CURRENT_BINARY_DIR}/generated)
  file(MAKE_DIRECTORY ${generated})
  add_library(${name} STATIC ${ARGN})
  protobuf_generate(TARGET ${name} APPEND_PATH PROTOC_OUT_DIR ${generated})
  target_compile_features(${name} PUBLIC cxx_std_20)
  target_include_directories(${name} SYSTEM PUBLIC ${generated})
  target_link_libraries(${name} PUBLIC protobuf::libprotobuf)  # as libonnx does
  set_target_properties(${name} PROPERTIES POSITION_INDEPENDENT_CODE ON UNITY_BUILD ${LOCKSTEP_UNITY_BUILD})
endfunction()
