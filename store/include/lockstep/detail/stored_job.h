// The job.yaml of a model directory. Only one process calls these.
#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include "lockstep/detail/setting.h"

namespace lockstep::detail::inline libstore {

/// What the comments of job.yaml said of the training data, beside checkpoints before version 3.
struct DataFacts {
  std::string rows;  ///< their count and a checksum of some, if there is a holdout
  bool decimal_commas = false;
};

DataFacts stored_data_facts(const std::string& job_text);

/// Empty unless Lockstep wrote the file: a job.yaml of the user's own makes no folder a model directory.
std::optional<std::string> stored_job_text(const std::filesystem::path& model);
/// It leaves out `plugins`, since opening a model must never run code that the user did not name.
Setting parse_stored_job(const std::string& text, const std::filesystem::path& model_dir);

/// A resolved job as a run's record keeps it. Files may move, so each path is cut to its last name.
Setting without_folders(const Setting& job);

/// Writes a resolved job into its model directory.
void store_job(Setting job);

}  // namespace lockstep::detail::inline libstore
