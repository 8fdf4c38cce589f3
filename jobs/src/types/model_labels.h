// How `type: model` reads its labels. An argument named `model` is the job's `estimator`.
#pragma once

#include "lockstep/detail/column_encoding.h"
#include "lockstep/detail/manifest.h"
#include "lockstep/detail/registries.h"
#include "lockstep/features.h"
#include "lockstep/scope.h"

namespace lockstep::detail::inline libjobs {

/// A list has a loss for each output.
Setting loss_setting(const Setting& model, std::size_t output);
Loss loss_of(const Setting& model, std::size_t output);

/// What a loss makes of an output's units.
struct LossKind {
  explicit LossKind(const Loss& loss);

  bool is_hinge, has_classes;
  bool is_categorical;  ///< the units compete for one class; otherwise each says yes or no to its own
  bool takes_ids;       ///< and not one-hot labels
};

/// How to read the labels of that many outputs. There are none unless the labels are columns of a table that
/// need encodings, as names of classes do. Other labels reach the loss as the numbers that they are.
Encodings label_encodings(const Setting& model, std::size_t outputs, const data::Source& source);

/// Rejects other label columns than those that the stored model's encodings read.
void require_same_labels(const data::Source& source, const SavedModel& stored);

/// The labels of one output, in the graph.
struct OutputLabels {
  Tensor values;                     ///< as the loss takes them; empty in Mode::predict
  Tensor weights;                    ///< [batch], and 0 for a row without a label. Empty if all are 1
  std::vector<std::string> classes;  ///< if they have names
  bool lists_classes = false;        ///< whether a row may have several of those
  bool first_class_is_rarer = false;
};

/// One for each of the `outputs`.
std::vector<OutputLabels> labels_of_outputs(const Scope& scope, const Setting& model,
                                            const Features& features, const Features& labels,
                                            const Tensors& outputs);

}  // namespace lockstep::detail::inline libjobs
