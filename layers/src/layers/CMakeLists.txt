target_sources(lockstep_layers PRIVATE
  attention.cpp
  basic.cpp
  batch_norm.cpp
  convolution.cpp
  layer.cpp
  merging.cpp
  normalization.cpp
  pooling.cpp
  recurrent.cpp
  reshaping.cpp
  statistics.cpp
  virtual_batch_norm.cpp
)
