// A job's data, opened as its model reads it. `stored` is the model in the job's directory, if it has one.
#pragma once

#include <optional>

#include "lockstep/detail/setting.h"
#include "lockstep/detail/stored_model.h"
#include "lockstep/job.h"

namespace lockstep::detail::inline libjobs {

/// `data.train`. A folder's images and classes get the stored size and numbers. Rejects keys that would
/// change what the stored weights mean. `pictures` is how a pretrained network of a new model wants them.
Dataset open_train_data(const Setting& job, const std::optional<SavedModel>& stored,
                        const std::optional<data::ImageOptions>& pictures, const Job::Data& given);

/// `data.eval`, read like the training data: as `stored` has it, or for a new model as `train` is.
Dataset open_eval_data(const Setting& job, const std::optional<SavedModel>& stored,
                       const std::optional<Dataset>& train, const Job::Data& given);

/// As settings::dataset_to_predict().
Dataset open_data_to_predict(const Setting& settings, const Predictor& model, const Job::Data& given);

}  // namespace lockstep::detail::inline libjobs
