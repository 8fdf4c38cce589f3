// The `data` section of a job.
#pragma once

#include "lockstep/csv.h"
#include "lockstep/detail/schema.h"

namespace lockstep::detail {

Schema dataset_schema();

/// Of a section with `format: csv`.
data::CsvOptions csv_options(const Setting& settings);

/// In its natural order and not yet batched. `pictures` is the form that the estimator wants them in.
Dataset open_dataset(const Setting& settings, const data::ImageOptions& pictures);
/// The same for `data.eval`. A CSV file that does not show its decimal mark or encoding has those of `train`.
Dataset open_eval_dataset(const Setting& settings, const Setting& train, const data::ImageOptions& pictures);

}  // namespace lockstep::detail
