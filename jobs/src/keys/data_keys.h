// The `data` section of a job.
#pragma once

#include "lockstep/csv.h"
#include "lockstep/detail/schema.h"

namespace lockstep::detail::inline libjobs {

Schema dataset_schema();

/// In its natural order and not yet batched. `images` is the form that the estimator wants them in.
Dataset open_dataset(const Setting& settings, const data::ImageOptions& images);

}  // namespace lockstep::detail::inline libjobs
