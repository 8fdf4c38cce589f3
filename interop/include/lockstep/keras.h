#pragma once

#include <filesystem>

#include "lockstep/imported_model.h"

namespace lockstep {

/// A `.keras` or `.h5` file of Keras 2 or 3. Each layer gets a scope of its own name.
class KerasModel : public ImportedModel {
 public:
  /// Throws one InputError that lists every unsupported feature.
  explicit KerasModel(const std::filesystem::path& file);
};

}  // namespace lockstep
