# Programs that measure speed. docs/performance.md gives their commands and figures.
function(lockstep_benchmark name)
  lockstep_executable(${name} ${ARGN})
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/benchmarks)
endfunction()

find_package(benchmark REQUIRED)

lockstep_benchmark(kernels SOURCES kernels.cpp LIBRARIES Lockstep::accel benchmark::benchmark Lockstep::distributed)
lockstep_benchmark(embedding_step
  SOURCES embedding_step.cpp
  LIBRARIES Lockstep::layers Lockstep::accel benchmark::benchmark
)
lockstep_benchmark(residual_network
  SOURCES residual_network.cpp
  LIBRARIES Lockstep::layers Lockstep::accel Lockstep::distributed
)

find_package(CLI11 2.4 REQUIRED)
find_package(nlohmann_json REQUIRED)

lockstep_benchmark(link_speed SOURCES link_speed.cpp LIBRARIES Lockstep::distributed)
lockstep_benchmark(predict_speed SOURCES predict_speed.cpp LIBRARIES Lockstep::lockstep CLI11::CLI11)
lockstep_benchmark(scaling
  SOURCES scaling.cpp
  LIBRARIES Lockstep::lockstep CLI11::CLI11 nlohmann_json::nlohmann_json
)
