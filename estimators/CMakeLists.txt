find_package(Protobuf CONFIG QUIET)
if(NOT Protobuf_FOUND)
  find_package(Protobuf REQUIRED)
endif()
find_package(nlohmann_json 3.11 REQUIRED)
find_package(ZLIB REQUIRED)

add_subdirectory(src/job)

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
  src/job/datasets.cpp
  src/job/dnn_classifier_type.cpp
  src/job/job.cpp
  src/job/job_schema.cpp
  src/job/layers_model_type.cpp
  src/job/stored_job.cpp
  src/job/text_to_image_gan_type.cpp
  src/metrics.cpp
  src/models/dnn_classifier.cpp
  src/models/gan_estimator.cpp
  src/models/text_to_image_gan.cpp
  src/predictor.cpp
  src/run/evaluation.cpp
  src/run/explaining.cpp
  src/run/inputs.cpp
  src/run/progress_report.cpp
  src/run/runner.cpp
  src/run/session.cpp
  src/run/tracing.cpp
  src/run/training.cpp
  src/storage/checkpoints.cpp
  src/storage/directory_lock.cpp
  src/storage/formats.cpp
  src/storage/metrics_log.cpp
  src/storage/safetensors.cpp
)
target_link_libraries(lockstep_estimators
  PUBLIC lockstep_core lockstep_data lockstep_distributed lockstep_layers
  PRIVATE lockstep_accel lockstep_formats lockstep_yaml nlohmann_json::nlohmann_json ZLIB::ZLIB
)

# What a user's program links.
add_library(Lockstep::lockstep ALIAS lockstep_estimators)
