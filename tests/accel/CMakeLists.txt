add_subdirectory(cuda)
add_subdirectory(fpga)
add_subdirectory(plugins)
