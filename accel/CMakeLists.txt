find_package(dnnl 3 REQUIRED)
find_package(hwy REQUIRED)
find_package(OpenMP REQUIRED COMPONENTS CXX)

lockstep_library(accel
  devices.cpp
  op_check.cpp
  cpu/backend.cpp
  cpu/convolution.cpp
  cpu/convolution_as_product.cpp
  cpu/epilogue.cpp
  cpu/fusion.cpp
  cpu/gemm.cpp
  cpu/halves.cpp
  cpu/loop_kernel.cpp
  cpu/loop_program.cpp
  cpu/matmul.cpp
  cpu/onednn.cpp
  cpu/pooling.cpp
  cpu/random.cpp
  cpu/reduction.cpp
  cpu/simd.cpp
  cpu/team.cpp
  cpu/transpose.cpp
  cpu/winograd/blocks.cpp
  cpu/winograd/convolution.cpp
  cpu/winograd/transforms.cpp
)
target_include_directories(lockstep_accel PRIVATE .)
target_link_libraries(lockstep_accel PUBLIC lockstep_core PRIVATE DNNL::dnnl hwy::hwy OpenMP::OpenMP_CXX)

add_subdirectory(cuda)
add_subdirectory(fpga)
add_subdirectory(plugins)
