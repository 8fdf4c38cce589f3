// What a model was trained on, and how. Exports have none of this.
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>

#include "lockstep/detail/holdout.h"

namespace lockstep::detail::inline libstore {

/// The checksum of what a model function has traced, which compares only with one from the same build.
struct GraphChecksum {
  std::uint32_t graph = 0;
  std::uint32_t build = 0;
};

/// The record of a run, stored in each checkpoint.
struct RunRecord {
  std::string job = {};             ///< YAML, with each path cut to its last name; empty without a job
  std::uint64_t data_checksum = 0;  ///< of the job's training data, held-out rows included
  bool recalibrated = false;        ///< whether this step's batch norm statistics were recalibrated
  /// A checksum of the weights that the job warm-starts from, if it names any.
  std::optional<std::uint32_t> warm_start = {};
  std::optional<GraphChecksum> traced = {};  ///< if a program gave the job its model function
};

std::string encode(const RunRecord& record);
/// Checkpoints before version 3 have no bytes, which give an empty record.
RunRecord decode_run_record(const std::string& bytes);

/// The rows.pb of a model directory, if it has one.
std::optional<RowHistory> read_row_history(const std::filesystem::path& model_dir);
void write_row_history(const std::filesystem::path& model_dir, const RowHistory& history);

}  // namespace lockstep::detail::inline libstore
