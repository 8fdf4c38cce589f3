// A job's data, opened as its model reads it. `stored` is the model in the job's directory, if it has one.
#pragma once

#include <optional>

#include "job/stored_model.h"
#include "lockstep/detail/setting.h"

namespace lockstep::detail {

/// `data.train`. A folder's pictures and classes get the stored size and numbers. Rejects keys that would
/// change what the stored weights mean.
Dataset open_train_data(const Setting& job, const data::ImageOptions& pictures,
                        const std::optional<SavedModel>& stored);

/// `data.eval`, read like the training data: as `stored` has it, or for a new model as `train` is.
Dataset open_eval_data(const Setting& job, const data::ImageOptions& pictures,
                       const std::optional<SavedModel>& stored, const std::optional<Dataset>& train);

/// Rejects a Keras file whose layers or weights differ from those of a stored model's `imported_network`.
void require_same_import(const Setting& file, const std::string& stored);

/// The `estimator` section to build from. For `type: model` it adds the names of the `classes`, and the
/// stored `network`. A job that `trains` is rejected if its Keras file has changed.
Setting estimator_to_build(const Setting& job, const std::optional<SavedModel>& stored,
                           const std::optional<Dataset>& train, bool trains);

}  // namespace lockstep::detail
