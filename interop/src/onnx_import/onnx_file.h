#pragma once

#include <map>
#include <memory>

#include "onnx_import/tensors.h"

namespace lockstep::detail::inline libinterop::onnx_import {

/// A model, parted into its network and its weights. The other stored tensors, such as shapes and masks, stay
/// in the network as constants.
struct OnnxFile {
  explicit OnnxFile(const std::filesystem::path& file);

  Array read(const std::string& weight) const;

  std::filesystem::path path;
  /// Without the exporter's notes. A weight is an initializer that has no data.
  proto::ModelProto network;
  std::map<std::string, std::shared_ptr<const proto::TensorProto>> weights;
  std::uint32_t weights_checksum = 0;
  std::map<std::string, std::string> properties;  ///< the metadata of the whole model
};

bool is_weight(const proto::TensorProto& initializer);
/// Whether it is a weight that trains.
bool is_parameter(const proto::TensorProto& initializer);

}  // namespace lockstep::detail::inline libinterop::onnx_import
