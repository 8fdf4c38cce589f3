find_package(CLI11 2.4 REQUIRED)

# In a Python package, the command and the module share one library.
lockstep_executable(lockstep SOURCES main.cpp LIBRARIES $<IF:$<BOOL:${SKBUILD}>,lockstep_shared,Lockstep::lockstep> CLI11::CLI11)
lockstep_cold(lockstep)
target_compile_definitions(lockstep PRIVATE LOCKSTEP_VERSION="${PROJECT_VERSION}")
if(TARGET lockstep_parquet)
  add_dependencies(lockstep lockstep_parquet)
endif()
