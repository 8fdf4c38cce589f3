find_package(nlohmann_json 3.11 REQUIRED)

lockstep_library(train USES accel interop reports COLD LINKS nlohmann_json::nlohmann_json)
