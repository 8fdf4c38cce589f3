target_sources(lockstep_estimators PRIVATE
  augmentation.cpp
  dcgan.cpp
  distances.cpp
  estimator.cpp
  extractor.cpp
  game.cpp
  losses.cpp
  matrix.cpp
  networks.cpp
  pixels.cpp
  quality.cpp
  sample_grids.cpp
  spectral_norm.cpp
  text_to_image.cpp
)
