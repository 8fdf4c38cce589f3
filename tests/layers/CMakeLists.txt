find_package(nlohmann_json 3.11 REQUIRED)

lockstep_test(layers_test
  SOURCES layer_graph_test.cpp layers_test.cpp nntrainer_test.cpp
  LIBRARIES Lockstep::layers lockstep_harness lockstep_yaml nlohmann_json::nlohmann_json
)
target_compile_definitions(layers_test PRIVATE LOCKSTEP_DOCS="${PROJECT_SOURCE_DIR}/docs")

lockstep_test(training_test
  SOURCES formulas_test.cpp initializers_test.cpp keras_numbers_test.cpp optimizers_test.cpp
  LIBRARIES Lockstep::layers lockstep_harness lockstep_yaml
)
target_compile_definitions(training_test PRIVATE LOCKSTEP_FIXTURES="${PROJECT_SOURCE_DIR}/tests/fixtures")
