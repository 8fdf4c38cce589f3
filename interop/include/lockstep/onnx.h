#pragma once

#include <filesystem>

#include "lockstep/imported_model.h"

namespace lockstep {

/// An `.onnx` file. Its inputs and outputs keep their layout, and each weight becomes a variable of its own
/// name and layout.
class OnnxModel : public ImportedModel {
 public:
  /// Throws one InputError that lists every unsupported op, attribute and type.
  explicit OnnxModel(const std::filesystem::path& file);
};

}  // namespace lockstep
