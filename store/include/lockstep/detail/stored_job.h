// The job.yaml of a model directory. Only one process may call these functions.
#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include "lockstep/detail/setting.h"

namespace lockstep::detail::inline libstore {

/// What the comments of job.yaml said of the training data, beside checkpoints before version 3.
struct DataFacts {
  std::string rows;  ///< the row count and a checksum of some rows, if there is a holdout
  bool decimal_commas = false;
};

DataFacts stored_data_facts(const std::string& job_text);

/// The text of the stored job. Empty unless Lockstep wrote it, since a user may have a job.yaml too.
std::optional<std::string> stored_job_text(const std::filesystem::path& model);
/// Parses a stored job without its `plugins`: opening a model must never run code that the user did not name.
Setting parse_stored_job(const std::string& text, const std::filesystem::path& model_dir);

/// A resolved job as a run's record keeps it. Files may move, so each path is cut to its last name.
Setting without_folders(const Setting& job);

/// Writes a resolved job into its model directory.
void store_job(Setting job);

}  // namespace lockstep::detail::inline libstore
