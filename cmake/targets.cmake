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
