target_sources(lockstep_estimators PRIVATE
  dnn_estimators.cpp
  model_inputs.cpp
)
add_subdirectory(gan)
