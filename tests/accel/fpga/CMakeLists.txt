if(NOT TARGET lockstep_fpga_sim)
  return()
endif()

# A second size, beside the one that `fpga:sim` loads.
add_library(lockstep_fpga_sim_small MODULE)
lockstep_compile_options(lockstep_fpga_sim_small)
lockstep_fpga_simulator(lockstep_fpga_sim_small 4)

add_library(mock_xrt MODULE mock_xrt.cpp)
target_link_libraries(mock_xrt PRIVATE Lockstep::accel lockstep_axi_memory)
target_compile_definitions(mock_xrt PRIVATE SIMULATOR="$<TARGET_FILE:lockstep_fpga_sim>")
target_compile_options(mock_xrt PRIVATE -O0)
lockstep_compile_options(mock_xrt)

lockstep_test(fpga_test
  SOURCES axi_rules_test.cpp backend_test.cpp driver_test.cpp jobs_test.cpp model.cpp rtl_test.cpp
  LIBRARIES Lockstep::lockstep lockstep_axi_memory lockstep_harness lockstep_model_files lockstep_test_support
)
add_dependencies(fpga_test lockstep lockstep_fpga_sim lockstep_fpga_sim_small mock_xrt)
target_compile_definitions(fpga_test PRIVATE
  SIMULATOR="$<TARGET_FILE:lockstep_fpga_sim>"
  SMALL_SIMULATOR="$<TARGET_FILE:lockstep_fpga_sim_small>"
  MOCK_XRT="$<TARGET_FILE:mock_xrt>"
  KERNEL_XML="${PROJECT_SOURCE_DIR}/accel/fpga/vitis/kernel.xml"
)
# A fused multiply-add would round once where the hardware rounds twice.
set_source_files_properties(model.cpp PROPERTIES COMPILE_OPTIONS "-O1;-ffp-contract=off" SKIP_PRECOMPILE_HEADERS ON)
