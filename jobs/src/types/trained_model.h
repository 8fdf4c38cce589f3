// What a job learns from the model in its directory.
#pragma once

#include "lockstep/detail/manifest.h"
#include "lockstep/detail/setting.h"

namespace lockstep::detail::inline libjobs {

/// The columns of the model's first training data, which for a new model is `train`.
std::vector<data::Column> trained_columns(const std::optional<SavedModel>& stored,
                                          const std::optional<Dataset>& train);
/// The names of the classes, if a column has some.
std::vector<std::string> classes_in(const std::vector<data::Column>& columns);
/// Rejects a Keras or ONNX file whose layers or weights differ from those of a stored model's
/// `imported_network`.
void require_same_file(const Setting& file, const std::string& stored);

}  // namespace lockstep::detail::inline libjobs
