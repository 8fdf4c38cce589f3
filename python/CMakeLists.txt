# The package `lockstep`. It is put together in python/lockstep/ of the build, from where the tests import it.
set(MPI_CXX_SKIP_MPICXX ON)
find_package(MPI REQUIRED COMPONENTS CXX)
find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module OPTIONAL_COMPONENTS Development.SABIModule)
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir OUTPUT_VARIABLE nanobind_ROOT
                OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
find_package(nanobind CONFIG REQUIRED)

set(package ${CMAKE_CURRENT_BINARY_DIR}/lockstep)
if(SKBUILD_SABI_COMPONENT)
  # nanobind's own part then comes from a package for each Python, which is how 3.10 and 3.11 get the stable ABI.
  nanobind_add_module(_core BACKEND_MODULE nanobind_backend NB_SUPPRESS_WARNINGS)
else()
  nanobind_add_module(_core NB_SUPPRESS_WARNINGS)
endif()
lockstep_sources(_core src)
lockstep_compile_options(_core)
target_link_libraries(_core PRIVATE lockstep_shared MPI::MPI_CXX)
target_compile_definitions(_core PRIVATE LOCKSTEP_VERSION="${PROJECT_VERSION}")
set_target_properties(_core PROPERTIES
  LIBRARY_OUTPUT_DIRECTORY ${package}
  INSTALL_RPATH $ORIGIN/../../..  # from lib/python3.X/site-packages/lockstep
  INSTALL_RPATH_USE_LINK_PATH ON
)

file(GLOB sources CONFIGURE_DEPENDS lockstep/*.py lockstep/py.typed)
add_custom_command(
  OUTPUT ${package}/layers.py
  COMMAND ${CMAKE_COMMAND} -E copy_if_different ${sources} ${package}
  COMMAND ${Python_EXECUTABLE} -B ${CMAKE_CURRENT_SOURCE_DIR}/generate.py $<TARGET_FILE:_core> ${package}
  DEPENDS _core lockstep_shared generate.py ${sources}
)
add_custom_target(python_package ALL DEPENDS ${package}/layers.py)
add_dependencies(python_package installable)

if(SKBUILD)
  install(TARGETS _core LIBRARY DESTINATION ${SKBUILD_PLATLIB_DIR}/lockstep)
  install(DIRECTORY ${package} DESTINATION ${SKBUILD_PLATLIB_DIR} FILES_MATCHING REGEX "\\.(py|pyi|typed)$")
endif()
