# FindHDF5 would need a C compiler, and passes on the flags that HDF5 itself was built with.
find_path(HDF5_HEADERS hdf5_hl.h PATH_SUFFIXES hdf5/serial REQUIRED)
find_library(HDF5_CORE hdf5 PATH_SUFFIXES hdf5/serial REQUIRED)
find_library(HDF5_HIGH_LEVEL hdf5_hl PATH_SUFFIXES hdf5/serial REQUIRED)
find_package(libzip REQUIRED)
find_package(ZLIB REQUIRED)
find_package(nlohmann_json 3.11 REQUIRED)

lockstep_messages(lockstep_wire_formats src/onnx/onnx_model.proto src/tensorboard/event.proto)

lockstep_library(interop
  src/keras/arguments.cpp
  src/keras/calls.cpp
  src/keras/classes.cpp
  src/keras/description.cpp
  src/keras/hdf5_file.cpp
  src/keras/json.cpp
  src/keras/keras_file.cpp
  src/keras/keras_model.cpp
  src/keras/operators.cpp
  src/keras/small_integers.cpp
  src/keras/translation.cpp
  src/keras/weights.cpp
  src/onnx/export.cpp
  src/onnx/random.cpp
  src/onnx/rules.cpp
  src/onnx/windows.cpp
  src/onnx/writer.cpp
  src/tensorboard/events.cpp
)
target_include_directories(lockstep_interop SYSTEM PRIVATE ${HDF5_HEADERS})
target_link_libraries(lockstep_interop
  PUBLIC lockstep_core lockstep_layers
  PRIVATE lockstep_wire_formats ${HDF5_HIGH_LEVEL} ${HDF5_CORE} libzip::zip ZLIB::ZLIB nlohmann_json::nlohmann_json
)
