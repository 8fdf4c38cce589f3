lockstep_library(layers
  src/activation.cpp
  src/arguments.cpp
  src/basic_layers.cpp
  src/convolution_layers.cpp
  src/initializer_registry.cpp
  src/initializers.cpp
  src/layer_graph.cpp
  src/layer_registry.cpp
  src/losses.cpp
  src/normalization_layers.cpp
  src/optimizer_registry.cpp
  src/optimizers.cpp
  src/regularizers.cpp
)
target_link_libraries(lockstep_layers PUBLIC lockstep_core)
