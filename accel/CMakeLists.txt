find_package(dnnl 3 REQUIRED)
find_package(hwy REQUIRED)
find_package(OpenMP REQUIRED COMPONENTS CXX)

lockstep_library(accel USES core LINKS DNNL::dnnl hwy::hwy OpenMP::OpenMP_CXX ${CMAKE_DL_LIBS} OWN_HEADER)
lockstep_sources(lockstep_accel . cpu cpu/winograd cuda cuda/runtime cuda/steps fpga fusion plugins)
lockstep_compile_alone(cpu/gemm.cpp cpu/halves.cpp cpu/simd.cpp cpu/winograd/transforms.cpp)
target_include_directories(lockstep_accel PRIVATE . plugins/include)
target_sources(lockstep_accel PRIVATE self_test/op_cases.cpp self_test/op_check.cpp)
# A long table that runs once.
set_source_files_properties(self_test/op_cases.cpp PROPERTIES COMPILE_OPTIONS -O0 SKIP_PRECOMPILE_HEADERS ON)

add_subdirectory(cuda)
add_subdirectory(fpga)
add_subdirectory(plugins)
