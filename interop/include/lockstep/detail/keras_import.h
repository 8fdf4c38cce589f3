// What the estimators need of a Keras model beyond its public face.
#pragma once

#include "lockstep/detail/layer_graph.h"
#include "lockstep/keras.h"

namespace lockstep::detail::inline libinterop {

class KerasImport {
 public:
  static const KerasImport& of(const KerasModel& model) { return *model.import_; }

  /// Rebuilds a model from its description(), with weights of zero for a checkpoint to replace.
  static KerasModel described(const Setting& description);

  virtual ~KerasImport() = default;

  /// The model's structure and a `weights_checksum`. Equal models give equal descriptions, with no path.
  virtual Setting description() const = 0;

  virtual const std::vector<KerasModel::Input>& inputs() const = 0;
  /// The model as a job would write it, with `layers` and `outputs`.
  virtual const Setting& settings() const = 0;
  /// `freeze` is as in ModelOptions.
  virtual std::vector<Masked> build(const Scope& scope, const Tensors& inputs,
                                    const std::vector<std::string>& freeze) const = 0;
};

/// Whether the file has the extension or the magic bytes of a .keras or .h5 file.
bool looks_like_keras_file(const std::filesystem::path& path);

/// Fits the shape `rows` to the input, or rejects it. As in Keras, a last axis of 1 may be missing or extra.
Dims fitted_dims(const KerasModel::Input& input, Dims rows);

}  // namespace lockstep::detail::inline libinterop
