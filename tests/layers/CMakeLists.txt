lockstep_test(layers_test LIBRARIES Lockstep::layers lockstep_harness nlohmann_json::nlohmann_json)
add_subdirectory(normalization)
