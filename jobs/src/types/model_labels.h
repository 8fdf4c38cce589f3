// How `type: model` reads its labels. An argument named `model` is the job's `estimator`.
#pragma once

#include <memory>

#include "lockstep/detail/column_encoding.h"
#include "lockstep/detail/manifest.h"
#include "lockstep/detail/registries.h"
#include "lockstep/heads.h"

namespace lockstep::detail::inline libjobs {

/// A list has a loss for each output.
Setting loss_setting(const Setting& model, std::size_t output);
Loss loss_of(const Setting& model, std::size_t output);
inline bool is_over_classes(const Loss& loss) {
  return loss.name.ends_with("crossentropy") || loss.name.ends_with("hinge");
}

/// Whether the labels are columns of a table that need encodings, as names of classes do. Other labels reach
/// the loss as the numbers that they are.
bool encodes_labels(const Setting& model, const data::Source& source);
/// A head that only says how to encode the labels of that many outputs.
std::shared_ptr<const Head> label_encoder(const Setting& model, std::size_t outputs);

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
