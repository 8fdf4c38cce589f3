// What each format offers to the code that opens a file of any.
#pragma once

#include "lockstep/detail/import.h"
#include "lockstep/detail/weight_source.h"

namespace lockstep::detail::inline libinterop {

ImportPtr open_keras(const std::filesystem::path& file);
ImportPtr described_keras(const Setting& description);
WeightSource keras_weights(const std::filesystem::path& file);
/// Whether the file begins as a zip archive or an HDF5 file does.
bool begins_like_keras_file(const std::filesystem::path& path);

ImportPtr open_onnx(const std::filesystem::path& file);
ImportPtr described_onnx(const Setting& description);
WeightSource onnx_weights(const std::filesystem::path& file);

}  // namespace lockstep::detail::inline libinterop
