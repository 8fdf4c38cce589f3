find_package(Protobuf CONFIG QUIET)
if(NOT Protobuf_FOUND)
  find_package(Protobuf REQUIRED)
endif()
find_package(nlohmann_json 3.11 REQUIRED)
find_package(ZLIB REQUIRED)

# Generated code has a target of its own, which our warnings leave alone.
set(generated ${CMAKE_CURRENT_BINARY_DIR}/generated)
file(MAKE_DIRECTORY ${generated})
add_library(lockstep_formats STATIC src/storage/formats.proto)
protobuf_generate(TARGET lockstep_formats APPEND_PATH PROTOC_OUT_DIR ${generated})
target_compile_features(lockstep_formats PUBLIC cxx_std_20)
target_include_directories(lockstep_formats SYSTEM PUBLIC ${generated})
target_link_libraries(lockstep_formats PUBLIC protobuf::libprotobuf-lite)
set_target_properties(lockstep_formats PROPERTIES POSITION_INDEPENDENT_CODE ON)

lockstep_library(estimators
  src/estimator.cpp
  src/explanation.cpp
  src/features.cpp
  src/metrics.cpp
  src/metrics_curves.cpp
  src/metrics_json.cpp
  src/op_library.cpp
  src/predictor.cpp
  src/predictor_state.cpp
  src/text_table.cpp
)
add_subdirectory(src/export)
add_subdirectory(src/heads)
add_subdirectory(src/job)
add_subdirectory(src/models)
add_subdirectory(src/run)
add_subdirectory(src/storage)
add_subdirectory(src/tables)
add_subdirectory(src/views)
target_link_libraries(lockstep_estimators
  PUBLIC lockstep_core lockstep_data lockstep_distributed lockstep_interop lockstep_layers
  PRIVATE lockstep_accel lockstep_formats lockstep_yaml nlohmann_json::nlohmann_json ZLIB::ZLIB
)

# What a user's program links.
add_library(Lockstep::lockstep ALIAS lockstep_estimators)
