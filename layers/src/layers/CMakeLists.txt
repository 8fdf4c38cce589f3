target_sources(lockstep_layers PRIVATE
  attention.cpp
  basic.cpp
  convolution.cpp
  layer.cpp
  merging.cpp
  normalization.cpp
  pooling.cpp
  recurrent.cpp
  reshaping.cpp
)
