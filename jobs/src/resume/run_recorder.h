#pragma once

#include <optional>
#include <string>
#include <vector>

#include "lockstep/detail/record_hook.h"
#include "resume/earlier_run.h"

namespace lockstep::detail::inline libjobs {

/// Compares a job with the run that it resumes, and keeps the model directory's record of it: job.yaml,
/// rows.pb and the record in each checkpoint. A resume writes nothing until it has a checkpoint to save, so
/// one that fails changes nothing.
class RunRecorder final : public RecordHook {
 public:
  /// On rank 0. `data` is null if the job's use does not need the rows of its training data.
  void open(Setting job, const TrainingData* data);
  const HeldRows& held_rows() const { return rows_->held; }

  void after_tracing(const std::function<GraphChecksum()>& checksum) override;
  const RunRecord& record() const override { return record_; }
  void require_own_result(const Progress& stored, bool is_past_end) const override;
  void begin(TrainContext& context) override;
  void before_save() override;
  void after_save() override;

 private:
  void compare_warm_start(const RunRecord& earlier);

  Setting job_;
  RunRecord record_;
  std::vector<std::string> changes_;  ///< to how the earlier run trained
  std::string other_start_;           ///< how the warm start differs, which a resume does not act on
  std::optional<GraphChecksum> traced_before_;
  bool has_slower_schedule_ = false;
  std::optional<RowHistory> rows_;  ///< until it is written
  bool has_stored_job_ = false;
};

}  // namespace lockstep::detail::inline libjobs
