#pragma once

#include <future>

#include "lockstep/detail/directory_lock.h"
#include "lockstep/detail/metrics_log.h"
#include "lockstep/detail/record_hook.h"
#include "lockstep/detail/session.h"
#include "loop/recalibration.h"
#include "loop/snapshot.h"
#include "loop/traced_model.h"

namespace lockstep::detail::inline libtrain {

/// The model directory of a training run: its lock, log, record and checkpoints. All ranks call every method
/// that is not an accessor, and rank 0 does the work.
class RunDirectory {
 public:
  /// Rejects a directory that another job holds, opens its newest checkpoint in `session`, and changes
  /// nothing. One of `hooks` may be a RecordHook.
  RunDirectory(Session& session, const std::vector<std::shared_ptr<Hook>>& hooks);

  /// The checkpoint that the run resumes from.
  const std::optional<Manifest>& resumed() const { return resumed_; }
  /// That of the checkpoint that was last saved or resumed from.
  const std::string& hash() const { return hash_; }
  /// The step of that checkpoint.
  std::int64_t saved_step() const { return saved_step_; }
  /// Null before open(), and on all ranks but 0.
  MetricsLog* log() { return log_.get(); }

  /// Makes what checkpoints record of the run. It comes before all that follows.
  void start_record(const TracedModel& model);
  /// Makes the directory and takes its lock, for a run that goes on after `step`.
  void open(std::int64_t step);
  void log_evaluation(std::int64_t step, const Metrics& metrics);
  /// Has the next save copy this checkpoint to a name that is never pruned.
  void preserve(std::int64_t step) { step_to_preserve_ = step; }
  /// Has the next save keep one checkpoint more than usual, so that it pushes none out.
  void keep_one_more() { ++kept_; }
  /// Sets memory aside that makes start_save() short, for a run that will train on during a save.
  void prepare_snapshot();
  /// Copies the variables into a new checkpoint, which a thread of rank 0 completes while the run goes on.
  /// Throws DivergenceError if a variable is not finite. The last save must have been finished.
  void start_save(Progress progress, const SavedModel& model, bool is_recalibrated);
  bool is_saving() const { return step_being_saved_.has_value(); }
  /// True on rank 0 if finish_save() would not wait.
  bool can_finish_save() const;
  /// Waits until the checkpoint is on the disk, and throws what has gone wrong with it.
  void finish_save();

  // For a run that has no step left to take.
  /// Rejects a job whose result is not the stored model.
  void require_own_result(bool is_past_end) const;
  /// Recalibrates the checkpoint that the directory serves, in the new session `served`, and returns its
  /// step. Does nothing if that has been done before.
  std::optional<std::int64_t> recalibrate_served(Session& served, const Recalibration& recalibration);

 private:
  /// The part of a save that runs beside training. Returns the hash.
  std::string complete(std::unique_ptr<CheckpointDraft> draft, bool has_snapshot, std::int64_t kept);

  const Session& session_;
  RecordHook* recorder_ = nullptr;
  std::unique_ptr<DirectoryLock> lock_;
  std::unique_ptr<MetricsLog> log_;
  std::optional<Manifest> resumed_;
  RunRecord record_;
  std::string hash_;
  std::int64_t kept_;
  std::int64_t saved_step_ = 0;  ///< of the newest whole checkpoint
  std::optional<std::int64_t> step_to_preserve_, step_being_saved_;
  std::optional<Snapshot> snapshot_;  ///< on rank 0
  /// On rank 0, the hash to come. It is last, so that its thread ends before all that it uses.
  std::future<std::string> saving_;
};

}  // namespace lockstep::detail::inline libtrain
