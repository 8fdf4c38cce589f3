#include "loop/run_directory.h"

#include <utility>

#include "lockstep/detail/agreement.h"
#include "lockstep/detail/dashboards.h"
#include "lockstep/detail/deadline.h"
#include "loop/checkpointing.h"

namespace lockstep::detail::inline libtrain {

RunDirectory::RunDirectory(Session& session, const std::vector<std::shared_ptr<Hook>>& hooks)
    : session_(session), kept_(session.config().keep_checkpoints) {
  session.on_first_rank([&] { lock_ = std::make_unique<DirectoryLock>(session.config().model_dir); });
  resumed_ = session.open_checkpoint();
  if (resumed_) {
    saved_step_ = resumed_->progress.step;
    hash_ = resumed_->hash;
  }
  for (const std::shared_ptr<Hook>& hook : hooks) {
    if (auto* recorder = dynamic_cast<RecordHook*>(hook.get())) recorder_ = recorder;
  }
}

void RunDirectory::start_record(const TracedModel& model) {
  if (recorder_) session_.on_first_rank([&] { recorder_->after_tracing([&] { return model.checksum(); }); });
  record_ = recorder_ ? recorder_->record() : decode_run_record(resumed_ ? resumed_->progress.record : "");
}

void RunDirectory::open(std::int64_t step) {
  const std::filesystem::path& folder = session_.config().model_dir;
  session_.on_first_rank([&] {
    lock_->acquire();
    require_writable_checkpoints(folder);
    log_ = std::make_unique<MetricsLog>(folder, step);
    log_->add_listener(make_dashboards(folder, step, log_->summary()));
  });
}

void RunDirectory::log_evaluation(std::int64_t step, const Metrics& metrics) {
  session_.on_first_rank([&] { log_->append("eval", step, metrics); });
}

void RunDirectory::prepare_snapshot() {
  session_.on_first_rank([&] { snapshot_.emplace(*session_.variables()); });
}

void RunDirectory::start_save(Progress progress, const SavedModel& model, bool is_recalibrated) {
  set_stage("the checkpoint of step", progress.step);
  const std::filesystem::path& folder = session_.config().model_dir;
  record_.recalibrated = is_recalibrated;
  progress.record = encode(record_);
  bool is_taken = false;
  session_.on_first_rank([&] {
    lock_->require_held();
    log_->sync();
    if (recorder_) recorder_->before_save();
    if (const auto step = std::exchange(step_to_preserve_, std::nullopt))
      warn("this run keeps no best checkpoint; the former one stays in ", preserve_checkpoint(folder, *step));
    is_taken = snapshot_ && snapshot_->take(progress.step);
  });
  // What no snapshot holds goes to the file at once, whose pages in the kernel's cache then serve as one.
  const bool has_snapshot = agree(session_.communicator(), [&] { return is_taken; });
  std::unique_ptr<CheckpointDraft> draft = draft_checkpoint(session_, folder, progress, model, has_snapshot);
  session_.on_first_rank([&] {
    log_->checkpointed(progress.step);
    saving_ =
        std::async(std::launch::async, &RunDirectory::complete, this, std::move(draft), has_snapshot, kept_);
  });
  step_being_saved_ = progress.step;
}

std::string RunDirectory::complete(std::unique_ptr<CheckpointDraft> draft, bool has_snapshot,
                                   std::int64_t kept) {
  if (has_snapshot) snapshot_->move_to(*draft);
  lock_->require_held();
  std::string hash = draft->commit();
  if (recorder_) recorder_->after_save();
  draft->prune(kept, saved_step_);
  return hash;
}

bool RunDirectory::can_finish_save() const {
  return saving_.valid() && saving_.wait_for(std::chrono::seconds(0)) == std::future_status::ready;
}

void RunDirectory::finish_save() {
  const std::int64_t step = *std::exchange(step_being_saved_, std::nullopt);
  set_stage("the checkpoint of step", step);
  hash_ = from_first_rank(session_.communicator(), [&] { return saving_.get(); });
  saved_step_ = step;
}

void RunDirectory::require_own_result(bool is_past_end) const {
  if (recorder_)
    session_.on_first_rank([&] { recorder_->require_own_result(resumed_->progress, is_past_end); });
}

std::optional<std::int64_t> RunDirectory::recalibrate_served(Session& served,
                                                             const Recalibration& recalibration) {
  Manifest stored = served.require_checkpoint();
  // Before version 3 a checkpoint has no record, so rank 0's recorder answers from the stored job.
  const bool is_done = agree(session_.communicator(), [&] {
    return (stored.progress.record.empty() ? record_ : decode_run_record(stored.progress.record))
        .recalibrated;
  });
  if (is_done) return std::nullopt;
  record_.recalibrated = true;
  stored.progress.record = encode(record_);
  open(resumed_->progress.step);
  recalibration.apply_to_checkpoint(served, stored);
  session_.on_first_rank([&] {
    if (!recorder_) return;
    recorder_->before_save();
    recorder_->after_save();
  });
  return stored.progress.step;
}

}  // namespace lockstep::detail::inline libtrain
