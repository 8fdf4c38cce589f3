find_package(CURL 7.85 REQUIRED)
find_package(nlohmann_json 3.11 REQUIRED)

lockstep_library(pretrained USES interop COLD LINKS CURL::libcurl nlohmann_json::nlohmann_json)
