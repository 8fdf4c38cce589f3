#pragma once

#include <map>
#include <string>
#include <vector>

#include "keras/arguments.h"
#include "keras/keras_file.h"
#include "lockstep/imported_model.h"

namespace lockstep::detail::inline libinterop::keras {

/// A Keras model as a job would write it.
struct Translation {
  Version version;
  Setting model;  ///< with checked `layers`, `input_names` and `outputs`
  std::vector<ImportedModel::Input> inputs;
  /// Where each layer that several nested models share has its variables, by its `shared_object_id`.
  std::map<std::string, std::string> shared_scopes;
  Unsupported unsupported;
};

Translation translate(const KerasFile& file);

}  // namespace lockstep::detail::inline libinterop::keras
