#pragma once

#include "lockstep/detail/backbone.h"

namespace lockstep::detail::inline libpretrained {

struct OpenedModel {
  /// That of an Import; or the `architecture` with its `config`, the shapes of its `tensors` and a
  /// `weights_checksum`. Either may have `pictures` or `text`.
  Setting description;
  ImportPtr import = {};
  TensorReader weights = {};
};

OpenedModel open_model(const std::string& model);

}  // namespace lockstep::detail::inline libpretrained
