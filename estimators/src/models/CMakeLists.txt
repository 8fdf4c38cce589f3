target_sources(lockstep_estimators PRIVATE
  dnn_estimators.cpp
  gan_estimator.cpp
  model_inputs.cpp
  text_to_image_gan.cpp
)
