// What the estimators need of a Keras model beyond its public face.
#pragma once

#include "lockstep/detail/layer_graph.h"
#include "lockstep/keras.h"

namespace lockstep::detail::inline libinterop {

class KerasImport {
 public:
  static const KerasImport& of(const KerasModel& model) { return *model.import_; }

  /// The model of a description(), for variables that are restored from a checkpoint. Its weights start as
  /// zeros.
  static KerasModel described(const Setting& description);

  virtual ~KerasImport() = default;

  /// All that building the model needs but its weights, of which it has a `weights_checksum`. It is equal for
  /// equal models, and holds no path.
  virtual Setting description() const = 0;

  virtual const std::vector<KerasModel::Input>& inputs() const = 0;
  /// The model as a job would write it, with `layers` and `outputs`.
  virtual const Setting& settings() const = 0;
  /// `freeze` is as in ModelOptions.
  virtual std::vector<Masked> build(const Scope& scope, const Tensors& inputs,
                                    const std::vector<std::string>& freeze) const = 0;
};

/// Whether it is named like one, or starts like one.
bool looks_like_keras_file(const std::filesystem::path& path);

/// Rejects rows of another shape. As in Keras, a last axis of 1 may be missing or extra. Gives the input's
/// dims.
Dims fitted_dims(const KerasModel::Input& input, Dims rows);

}  // namespace lockstep::detail::inline libinterop
