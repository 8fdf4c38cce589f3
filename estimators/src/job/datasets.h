// The `data` section of a job.
#pragma once

#include "lockstep/csv.h"
#include "lockstep/detail/schema.h"

namespace lockstep::detail {

Schema dataset_schema();

/// The keys of a section with `format: csv` that say how to read its file.
schema::Fields csv_reading_fields();
/// `options`, but for what those keys and `labels` say.
data::CsvOptions csv_options(const Setting& settings, data::CsvOptions options = {});

/// Two numbers: black and white.
Schema pixel_range_schema();
data::PixelRange pixel_range_of(const Setting& setting);

/// In its natural order and not yet batched. `pictures` is the form that the estimator wants them in.
Dataset open_dataset(const Setting& settings, const data::ImageOptions& pictures);

}  // namespace lockstep::detail
