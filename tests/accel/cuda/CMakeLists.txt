# Tests that need NVIDIA's libraries or a GPU are skipped without them.
lockstep_test(cuda_test
  SOURCES planning_test.cpp runs_test.cpp
  LIBRARIES Lockstep::lockstep Lockstep::accel lockstep_model_files lockstep_test_support
)
target_include_directories(cuda_test PRIVATE ${PROJECT_SOURCE_DIR}/accel)
target_compile_definitions(cuda_test PRIVATE
                                             KERNEL_CACHE="${CMAKE_CURRENT_BINARY_DIR}/cache")
if(NOT TARGET lockstep_cuda)
  return()
endif()

add_subdirectory(stand_ins)
add_dependencies(cuda_test lockstep_cuda stand_in_nvrtc stand_in_cublas stand_in_cudnn stand_in_nccl idle_driver)
target_compile_definitions(cuda_test PRIVATE STAND_INS="$<TARGET_FILE_DIR:stand_in_cuda>"
                                             IDLE_DRIVER="$<TARGET_FILE_DIR:idle_driver>")

# In this one the stand-ins are linked, so the back end finds them in place of the libraries.
lockstep_test(cuda_on_stand_ins_test
  SOURCES kernels_test.cpp loops_test.cpp precision_test.cpp stand_ins_test.cpp
  LIBRARIES stand_ins lockstep_harness Lockstep::distributed lockstep_test_support
)
add_dependencies(cuda_on_stand_ins_test lockstep_cuda)
target_include_directories(cuda_on_stand_ins_test PRIVATE ${PROJECT_SOURCE_DIR}/accel)
target_compile_definitions(cuda_on_stand_ins_test PRIVATE KERNEL_CACHE="${CMAKE_CURRENT_BINARY_DIR}/cache")
