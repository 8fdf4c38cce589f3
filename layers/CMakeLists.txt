lockstep_library(layers
  src/activation.cpp
  src/arguments.cpp
  src/descent.cpp
  src/initializer_registry.cpp
  src/initializers.cpp
  src/loss_registry.cpp
  src/losses.cpp
  src/minimize.cpp
  src/optimizer_registry.cpp
  src/optimizers.cpp
  src/regularizers.cpp
  src/schedule_registry.cpp
  src/schedules.cpp
)
add_subdirectory(src/layers)
add_subdirectory(src/registry)
target_link_libraries(lockstep_layers PUBLIC lockstep_core)
