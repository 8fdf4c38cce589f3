function(lockstep_compile_options target)
  target_compile_features(${target} PUBLIC cxx_std_20)
  # Options are structs filled by designated initializers, which leave fields out on purpose.
  target_compile_options(${target} PRIVATE -Wall -Wextra -Wpedantic -Wshadow -Wno-missing-field-initializers
                                           $<$<BOOL:${LOCKSTEP_WERROR}>:-Werror>)
endfunction()

# The library of one folder: include/ is seen by its users, src/ by itself alone.
function(lockstep_library name)
  add_library(lockstep_${name} STATIC ${ARGN})
  add_library(Lockstep::${name} ALIAS lockstep_${name})
  target_include_directories(lockstep_${name} PUBLIC include PRIVATE src)
  set_target_properties(lockstep_${name} PROPERTIES POSITION_INDEPENDENT_CODE ON)
  target_compile_options(lockstep_${name} PRIVATE -fno-semantic-interposition)
  lockstep_compile_options(lockstep_${name})
endfunction()

function(lockstep_executable name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;LIBRARIES")
  add_executable(${name} ${arg_SOURCES})
  target_link_libraries(${name} PRIVATE ${arg_LIBRARIES})
  lockstep_compile_options(${name})
endfunction()

# An optional back end, which detail::find_module() finds when the program runs. It takes Lockstep's symbols from
# the program that loads it, so LIBRARIES names only others.
function(lockstep_module name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;LIBRARIES")
  add_library(${name} MODULE ${arg_SOURCES})
  target_include_directories(${name} PRIVATE $<TARGET_PROPERTY:lockstep_accel,INTERFACE_INCLUDE_DIRECTORIES>)
  target_link_libraries(${name} PRIVATE ${arg_LIBRARIES})
  set_target_properties(${name} PROPERTIES PREFIX "" LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/lockstep)
  lockstep_compile_options(${name})
  target_link_options(lockstep_accel INTERFACE LINKER:--export-dynamic)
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
  target_link_libraries(${name} PUBLIC protobuf::libprotobuf-lite)
  set_target_properties(${name} PROPERTIES POSITION_INDEPENDENT_CODE ON)
endfunction()
