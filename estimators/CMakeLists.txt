find_package(nlohmann_json 3.11 REQUIRED)
find_package(ZLIB REQUIRED)

lockstep_messages(lockstep_formats src/storage/encoding.proto src/storage/formats.proto
                  src/storage/run_record.proto)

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
