lockstep_library(core
  src/array.cpp
  src/communicator.cpp
  src/shape.cpp
  src/text.cpp
)
add_subdirectory(src/settings)
