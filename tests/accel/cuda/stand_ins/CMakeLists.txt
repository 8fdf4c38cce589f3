# Stand-ins for NVIDIA's libraries, under their file names. A program finds them through LD_LIBRARY_PATH, or by being
# linked to them.
function(stand_in name major)
  add_library(stand_in_${name} SHARED ${ARGN})
  set_target_properties(stand_in_${name} PROPERTIES OUTPUT_NAME ${name} SOVERSION ${major})
  target_link_libraries(stand_in_${name} PUBLIC lockstep_cuda_headers)
  target_compile_options(stand_in_${name} PRIVATE -O1)
  lockstep_compile_options(stand_in_${name})
  if(NOT name STREQUAL cuda)
    target_link_libraries(stand_in_${name} PRIVATE stand_in_cuda)
  endif()
  target_link_libraries(stand_ins INTERFACE stand_in_${name})
endfunction()

add_library(stand_ins INTERFACE)
target_link_options(stand_ins INTERFACE LINKER:--no-as-needed)

get_target_property(cuda_major lockstep_cuda_headers CUDA_MAJOR)
stand_in(cuda 1 driver.cpp fibers.cpp memory.cpp streams.cpp)
stand_in(nvrtc ${cuda_major} nvrtc.cpp)
stand_in(cublas ${cuda_major} cublas.cpp)
stand_in(cudnn 9 cudnn.cpp cudnn_convolution.cpp cudnn_formulas.cpp)
stand_in(nccl 2 nccl.cpp)

set(MPI_CXX_SKIP_MPICXX ON)
find_package(MPI REQUIRED COMPONENTS CXX)
target_link_libraries(stand_in_nccl PRIVATE MPI::MPI_CXX)
target_link_libraries(stand_in_cuda PRIVATE ${CMAKE_DL_LIBS})
target_link_libraries(stand_in_nvrtc PRIVATE lockstep_test_support)
target_compile_definitions(stand_in_nvrtc PRIVATE COMPILER="${CMAKE_CXX_COMPILER}" DRIVER_FILE="$<TARGET_FILE:stand_in_cuda>"
                                                  SOURCE_DIR="${CMAKE_CURRENT_SOURCE_DIR}")

# For use with NVIDIA's own libraries, so it has a folder to itself.
add_library(idle_driver SHARED idle_driver.cpp)
set_target_properties(idle_driver PROPERTIES OUTPUT_NAME cuda SOVERSION 1 LIBRARY_OUTPUT_DIRECTORY idle)
lockstep_compile_options(idle_driver)
