if(NOT LOCKSTEP_BUILD_PYTHON)
  return()
endif()

cmake_path(GET MPIEXEC_EXECUTABLE PARENT_PATH mpi_programs)
file(GLOB files CONFIGURE_DEPENDS test_*.py)
foreach(file IN LISTS files)
  cmake_path(GET file STEM name)
  add_test(NAME Python.${name} COMMAND ${PROJECT_SOURCE_DIR}/scripts/python -B -m pytest -q -p no:cacheprovider ${file})
  set_tests_properties(Python.${name} PROPERTIES
    TIMEOUT 600
    RESOURCE_LOCK python
    ENVIRONMENT PYTHONPATH=${PROJECT_BINARY_DIR}/python
    ENVIRONMENT_MODIFICATION "PATH=path_list_prepend:${mpi_programs};PATH=path_list_prepend:${PROJECT_BINARY_DIR}/bin"
  )
endforeach()

add_test(NAME Python.Types COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/types.sh ${PROJECT_BINARY_DIR})
set_tests_properties(Python.Types PROPERTIES TIMEOUT 600 RESOURCE_LOCK python)
