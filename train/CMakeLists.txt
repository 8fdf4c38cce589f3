find_package(nlohmann_json 3.11 REQUIRED)

lockstep_library(train USES accel pretrained reports COLD LINKS nlohmann_json::nlohmann_json)
target_compile_definitions(lockstep_train PRIVATE XXH_INLINE_ALL)
target_include_directories(lockstep_train SYSTEM PRIVATE ${XXHASH_INCLUDE_DIR})
