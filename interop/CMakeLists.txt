# FindHDF5 would need a C compiler, and passes on the flags that HDF5 itself was built with.
find_path(HDF5_HEADERS hdf5_hl.h PATH_SUFFIXES hdf5/serial REQUIRED)
find_library(HDF5_CORE hdf5 PATH_SUFFIXES hdf5/serial REQUIRED)
find_library(HDF5_HIGH_LEVEL hdf5_hl PATH_SUFFIXES hdf5/serial REQUIRED)
find_package(absl REQUIRED)
find_package(libzip REQUIRED)
find_package(ONNX 1.22 REQUIRED)
find_package(ZLIB REQUIRED)
find_package(nlohmann_json 3.11 REQUIRED)

lockstep_library(interop USES layers store COLD
  LINKS ONNX::onnx ONNX::onnx_proto protobuf::libprotobuf ${HDF5_HIGH_LEVEL} ${HDF5_CORE} absl::strings libzip::zip ZLIB::ZLIB
        nlohmann_json::nlohmann_json
)
target_include_directories(lockstep_interop SYSTEM PRIVATE ${HDF5_HEADERS})
