#include "loop/run_directory.h"

#include <utility>

#include "lockstep/detail/agreement.h"
#include "lockstep/detail/dashboards.h"
#include "lockstep/detail/deadline.h"
#include "lockstep/detail/safetensors.h"
#include "loop/divergence.h"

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

void RunDirectory::save(Progress progress, const SavedModel& model, bool is_recalibrated) {
  set_stage("the checkpoint of step", progress.step);
  const RunConfig& config = session_.config();
  record_.recalibrated = is_recalibrated;
  progress.record = encode(record_);
  session_.with_whole_variables([&](const VariableStore& variables) {
    lock_->require_held();
    log_->sync();
    if (recorder_) recorder_->before_save();
    if (const auto step = std::exchange(step_to_preserve_, std::nullopt))
      warn("this run keeps no best checkpoint; the former one stays in ",
           preserve_checkpoint(config.model_dir, *step));
    try {
      hash_ = save_checkpoint(config.model_dir, progress, model, variables, kept_, saved_step_);
    } catch (const NotFinite& error) {
      throw_non_finite_variable(error.variable, progress.step);
    }
    saved_step_ = progress.step;
    if (recorder_) recorder_->after_save();
    log_->checkpointed();
  });
  hash_.resize(kHashDigits);
  session_.communicator().broadcast(std::as_writable_bytes(std::span(hash_)), 0, {});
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
