// The `data` section of a job.
#pragma once

#include "lockstep/csv.h"
#include "lockstep/detail/schema.h"
#include "lockstep/detail/table_formats.h"
#include "lockstep/job.h"

namespace lockstep::detail::inline libjobs {

Schema dataset_schema();

/// How the estimator wants an image folder read, where the job does not say.
struct FolderSettings {
  /// How the images of a second folder go with them.
  enum class Targets : std::uint8_t { none, paired, unpaired };

  data::ImageOptions images = {};
  data::ImageFolderOptions folder = {};
  Targets targets = Targets::none;
};

/// None if the data is no table.
std::optional<TableFormat> table_format_in(const Setting& settings);

/// Whether it stands for a Job::Data, and names no file.
bool is_programs_data(const Setting& settings);

/// Opens a table of any format but CSV. `given` is the program's data.
Dataset open_typed_table(const Setting& settings, const data::CsvOptions& options, RecordUse use,
                         const CsvFallbacks& fallbacks, const Job::Data& given);

/// In its natural order and not yet batched.
Dataset open_dataset(const Setting& settings, const FolderSettings& wanted, const Job::Data& given = {});

}  // namespace lockstep::detail::inline libjobs
