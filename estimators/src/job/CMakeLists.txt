target_sources(lockstep_estimators PRIVATE
  column_settings.cpp
  datasets.cpp
  dnn_types.cpp
  earlier_run.cpp
  frame_index.cpp
  gan_settings.cpp
  gan_type.cpp
  fresh_start.cpp
  job.cpp
  job_data.cpp
  job_inputs.cpp
  job_changes.cpp
  job_schema.cpp
  layers_model_type.cpp
  open_job.cpp
  output_guard.cpp
  rows_to_predict.cpp
  run_keeper.cpp
  run_settings.cpp
  status_keeper.cpp
  stored_job.cpp
  stored_model.cpp
  text_to_image_gan_type.cpp
)

find_package(yaml-cpp 0.8 REQUIRED)

add_library(lockstep_yaml STATIC
  yaml_override.cpp
  yaml_read.cpp
  yaml_syntax.cpp
  yaml_write.cpp
)
target_include_directories(lockstep_yaml PUBLIC .)
target_link_libraries(lockstep_yaml PUBLIC Lockstep::core PRIVATE Lockstep::data yaml-cpp::yaml-cpp)
set_target_properties(lockstep_yaml PROPERTIES POSITION_INDEPENDENT_CODE ON)
lockstep_compile_options(lockstep_yaml)
