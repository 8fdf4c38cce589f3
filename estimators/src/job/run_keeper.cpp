#include "job/run_keeper.h"

#include <utility>

#include "job/job_changes.h"
#include "job/job_data.h"
#include "job/stored_job.h"
#include "job/yaml.h"
#include "lockstep/detail/log.h"

namespace lockstep::detail {
namespace {

namespace fs = std::filesystem;

/// A resume may leave out the key, but the model still started from there.
Setting with_warm_start_of(Setting job, const Setting& earlier) {
  Setting train = job["train"];
  if (const Setting source = earlier["train"]["warm_start_from"]) train.set("warm_start_from", source);
  job.set("train", train);
  return job;
}

bool has_other_data(const EarlierRun& earlier, const RowHistory& rows) {
  if (earlier.data_checksum) return earlier.data_checksum != rows.checksum;
  return rows.share == 0 && !earlier.job["eval"]["holdout"] && earlier.trained_rows != rows.rows;
}

/// The Keras file that a run started from may be gone, but a file of another name must be a copy of it.
void check_renamed_import(const Setting& job, const EarlierRun& earlier) {
  const Setting now = job["estimator"]["model"], before = earlier.job["estimator"]["model"];
  if (now && before && !earlier.imported_network.empty() &&
      fs::path(now.text()).filename() != fs::path(before.text()).filename())
    require_same_import(now, earlier.imported_network);
}

}  // namespace

void RunKeeper::open(Setting job, const TrainingData* data) {
  job_ = std::move(job);
  const std::optional<EarlierRun> earlier = earlier_run(job_["model_dir"].text());
  const Setting trained = earlier ? earlier->job : Setting();
  if (trained) changes_ = training_changes(job_, trained);
  if (trained) check_renamed_import(job_, *earlier);
  if (data == nullptr) return;
  rows_ = plan_rows(job_, *data, earlier);
  if (trained && has_other_data(*earlier, *rows_))
    changes_.emplace_back("data.train has other rows or values");
  record_ = {.job = to_yaml(without_folders(with_warm_start_of(job_, trained))),
             .data_checksum = rows_->checksum};
}

void RunKeeper::require_own_result(const TrainContext& context, bool is_past_end) const {
  const fs::path model_dir = job_["model_dir"].text();
  const bool by_steps = static_cast<bool>(job_["train"]["steps"]);
  const Setting length = job_["train"][by_steps ? "steps" : "epochs"];
  const std::int64_t reached = by_steps ? context.step() : context.epoch();
  if (is_past_end) {
    length.reject("found ", length.text(), ", but the model in ", model_dir,
                  " has been trained for longer, to step ", context.step(), " after ",
                  counted(context.epoch(), "whole epoch"),
                  "; `lockstep evaluate` gives its metrics. To train this job, ", kStartAgain);
  }
  if (changes_.empty()) return;
  reject("the model in ", model_dir, " has finished training, under other settings than this job's:\n  ",
         join(changes_, "\n  "), "\n", kStartAgain, ", or train it further by raising ",
         reached < length.integer() ? "eval.early_stopping.patience" : length.place().key);
}

void RunKeeper::begin(TrainContext& context) {
  for (const std::string& change : changes_) log_line("from step ", context.step(), " on, ", change);
  if (context.step() == 0) store_job_once(context);
}

void RunKeeper::before_checkpoint() {
  if (rows_) write_row_history(job_["model_dir"].text(), *rows_);
  rows_.reset();
}

void RunKeeper::store_job_once(const TrainContext& context) {
  if (context.rank() == 0 && !std::exchange(has_stored_job_, true)) store_job(job_);
}

}  // namespace lockstep::detail
