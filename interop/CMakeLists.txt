enable_language(C)  # FindHDF5 tries a C program
find_package(HDF5 1.10 REQUIRED COMPONENTS C HL)
find_package(libzip REQUIRED)
find_package(nlohmann_json 3.11 REQUIRED)

lockstep_library(interop
  src/keras/arguments.cpp
  src/keras/calls.cpp
  src/keras/hdf5_file.cpp
  src/keras/json.cpp
  src/keras/keras_file.cpp
  src/keras/keras_model.cpp
  src/keras/operators.cpp
  src/keras/translation.cpp
  src/keras/weights.cpp
)
target_link_libraries(lockstep_interop
  PUBLIC lockstep_core lockstep_layers
  PRIVATE hdf5::hdf5 hdf5::hdf5_hl libzip::zip nlohmann_json::nlohmann_json
)
