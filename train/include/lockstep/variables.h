// The variables of a stored model. `model` is a model directory, one of its checkpoints, or a .lockstep,
// .safetensors, Keras or .onnx file. Of a directory, these read the checkpoint that it predicts from.
#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <vector>

#include "lockstep/array.h"

namespace lockstep {

struct VariableInfo {
  std::string name;
  DType dtype = DType::float32;
  Dims dims;

  bool operator==(const VariableInfo&) const = default;
};

/// Sorted by name.
std::vector<VariableInfo> list_variables(const std::filesystem::path& model);
Array read_variable(const std::filesystem::path& model, const std::string& name);
std::map<std::string, Array> read_variables(const std::filesystem::path& model);

}  // namespace lockstep
