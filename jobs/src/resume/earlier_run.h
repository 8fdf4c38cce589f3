// What a model directory says of the run that trained it. Only one process calls these.
#pragma once

#include <filesystem>
#include <optional>

#include "lockstep/detail/holdout.h"
#include "lockstep/detail/run_record.h"
#include "lockstep/detail/setting.h"

namespace lockstep::detail::inline libjobs {

struct EarlierRun {
  std::filesystem::path model_dir;
  Setting job;                                 ///< resolved; null if a program trained the model without one
  std::optional<std::uint64_t> data_checksum;  ///< of the job's training data; none before version 3
  std::int64_t trained_rows = 0;               ///< those of its data that were not held out
  std::string imported_network = {};           ///< as RunConfig::imported_network
  RunRecord record = {};
};

/// Of a model directory or of a checkpoint's own folder. Empty if there is no checkpoint.
std::optional<EarlierRun> earlier_run(const std::filesystem::path& model);

/// The training data of a job, before and after its estimator type has picked and renamed the columns.
struct TrainingData {
  const data::Source &as_read, &prepared;
};

/// The job's training rows, and those of them that it holds out. None of those has been trained on, by the
/// run that it resumes or by the model that it warm-starts from.
RowHistory plan_rows(const Setting& job, const TrainingData& data, const std::optional<EarlierRun>& resumed);

}  // namespace lockstep::detail::inline libjobs
