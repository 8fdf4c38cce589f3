target_sources(lockstep_layers PRIVATE
  activations.cpp
  attention.cpp
  basic.cpp
  convolution.cpp
  indexing.cpp
  layer_graph.cpp
  layer_types.cpp
  merging.cpp
  normalization.cpp
  operations.cpp
  plugin.cpp
  pooling.cpp
  recurrent.cpp
  reshaping.cpp
)
