if(NOT LOCKSTEP_INSTALL)
  return()
endif()

add_test(NAME Install.TheManualsSamplesRunOnAMovedInstallation
         COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/samples.sh ${PROJECT_SOURCE_DIR} ${PROJECT_BINARY_DIR})
cmake_path(GET MPIEXEC_EXECUTABLE PARENT_PATH mpi_programs)
cmake_path(GET CMAKE_COMMAND PARENT_PATH cmake_programs)
set_tests_properties(Install.TheManualsSamplesRunOnAMovedInstallation PROPERTIES
  TIMEOUT 600
  RESOURCE_LOCK python
  ENVIRONMENT "CXX=${CMAKE_CXX_COMPILER};CMAKE_GENERATOR=${CMAKE_GENERATOR};DEPENDENCIES=${CMAKE_PREFIX_PATH}"
  ENVIRONMENT_MODIFICATION "PATH=path_list_prepend:${mpi_programs};PATH=path_list_prepend:${cmake_programs}"
)
