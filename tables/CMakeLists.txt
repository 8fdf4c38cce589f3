find_package(nlohmann_json 3.11 REQUIRED)

lockstep_library(tables USES data LINKS nlohmann_json::nlohmann_json)
