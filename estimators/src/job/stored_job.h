// The job.yaml of a model directory. Only one process calls these.
#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <string>

#include "lockstep/dataset.h"
#include "lockstep/detail/setting.h"
#include "lockstep/hooks.h"

namespace lockstep::detail {

/// What a job does not say of its training data. job.yaml has them as comments, which may be absent.
struct DataFacts {
  std::string rows;  ///< their count and a checksum of some, if there is a holdout
  bool decimal_commas = false;
};

/// `source` is all the training data of `job`, before any is held out.
DataFacts data_facts(const Setting& job, const data::Source& source);
DataFacts stored_data_facts(const std::string& job_text);

/// Empty unless Lockstep wrote the file: a job.yaml of the user's own makes no folder a model directory.
std::optional<std::string> stored_job_text(const std::filesystem::path& model_dir);
/// It leaves out `plugins`, since opening a model must never run code that the user did not name.
Setting parse_stored_job(const std::string& text, const std::filesystem::path& model_dir);
/// The part of a stored job that says how to read a CSV file, with no path in it; empty if there is none. It
/// is the stored job of an exported model.
std::string job_text_to_export(const std::filesystem::path& model);

/// Rejects a model directory whose job.yaml is the user's own, and warns of each setting that the model was
/// trained under another value of.
void compare_with_stored_job(const Setting& job, const DataFacts& facts);

/// Stores a resolved job. For a resumed run it waits for a checkpoint, so a run that fails changes nothing.
std::shared_ptr<Hook> job_keeper(Setting job, DataFacts facts);

}  // namespace lockstep::detail
