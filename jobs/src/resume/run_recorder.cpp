#include "resume/run_recorder.h"

#include <utility>

#include "lockstep/detail/checkpoints.h"
#include "lockstep/detail/job_inputs.h"
#include "lockstep/detail/log.h"
#include "lockstep/detail/stored_job.h"
#include "lockstep/detail/weight_source.h"
#include "lockstep/detail/yaml.h"
#include "resume/job_changes.h"
#include "types/trained_model.h"

namespace lockstep::detail::inline libjobs {
namespace {

namespace fs = std::filesystem;

/// The job with the earlier one's value of a key of `train`, if that had one.
Setting with_earlier(const char* key, Setting job, const Setting& earlier) {
  Setting train = job["train"];
  if (const Setting value = earlier["train"][key]) train.set(key, value);
  job.set("train", train);
  return job;
}

bool has_other_data(const EarlierRun& earlier, const RowHistory& rows) {
  if (earlier.data_checksum) return earlier.data_checksum != rows.checksum;
  return rows.share == 0 && !earlier.job["eval"]["holdout"] && earlier.trained_rows != rows.rows;
}

/// The file that a run started from may be gone, but a file of another name must be a copy of it.
void check_renamed_import(const Setting& job, const EarlierRun& earlier) {
  const Setting now = job["estimator"]["model"], before = earlier.job["estimator"]["model"];
  if (now && before && !earlier.imported_network.empty() &&
      fs::path(now.text()).filename() != fs::path(before.text()).filename())
    require_same_file(now, earlier.imported_network);
}

/// Before version 3 such a schedule moved on with each update of the discriminator.
bool schedules_several_updates(const Setting& job) {
  const Setting updates = job["estimator"]["discriminator"]["steps"], both = job["optimizer"];
  return updates && updates.integer() > 1 &&
         (both["type"] ? both : both["discriminator"])["learning_rate"].is_map();
}

/// A resume does not need the source, so one that is gone counts as what it was.
std::optional<std::uint32_t> warm_start_checksum(const Setting& job, const RunRecord& earlier) {
  const fs::path path = warm_start_path(job);
  if (path.empty()) return std::nullopt;
  if (lies_within(path, job["model_dir"].text())) return earlier.warm_start;  // --fresh has moved that model
  try {
    return open_weights(path).checksum();
  } catch (const InputError&) {
    return earlier.warm_start;
  }
}

}  // namespace

void RunRecorder::open(Setting job, const TrainingData* data) {
  job_ = std::move(job);
  const std::optional<EarlierRun> earlier = earlier_run(job_["model_dir"].text());
  const Setting trained = earlier ? earlier->job : Setting();
  if (!job_["train"]["grain"]) job_ = with_earlier("grain", job_, trained);  // the checkpoint keeps it
  if (trained) changes_ = training_changes(job_, trained);
  if (trained) check_renamed_import(job_, *earlier);
  if (data == nullptr) return;
  if (earlier) traced_before_ = earlier->record.traced;
  compare_warm_start(earlier ? earlier->record : RunRecord());
  if (trained && !earlier->data_checksum) {
    record_.recalibrated = trained["train"]["recalibrate"].boolean();
    has_slower_schedule_ = schedules_several_updates(trained) && job_["optimizer"] == trained["optimizer"];
  }
  rows_ = plan_rows(job_, *data, earlier);
  if (trained && has_other_data(*earlier, *rows_))
    changes_.emplace_back("data.train has other rows or values");
  // A resume may leave out the source of a warm start, but the model still started from there.
  record_.job = to_yaml(without_folders(with_earlier("warm_start_from", job_, trained)));
  record_.data_checksum = rows_->checksum;
}

void RunRecorder::compare_warm_start(const RunRecord& earlier) {
  record_.warm_start = warm_start_checksum(job_, earlier);
  if (!earlier.warm_start || record_.warm_start == earlier.warm_start) return;
  other_start_ = record_.warm_start ? "train.warm_start_from has other weights than the model started from"
                                    : "train.warm_start_from is not set, but the model started from one";
}

// The keys describe every other estimator whole. A changed key says more than its effect on the graph.
void RunRecorder::after_tracing(const std::function<GraphChecksum()>& checksum) {
  if (job_["estimator"]["type"].text() != "model_fn") return;
  const GraphChecksum now = checksum();
  record_.traced = now;
  if (changes_.empty() && traced_before_ && traced_before_->build == now.build &&
      traced_before_->graph != now.graph)
    changes_.emplace_back("the model_fn builds another model, loss or optimizer");
}

void RunRecorder::require_own_result(const Progress& stored, bool is_past_end) const {
  const fs::path model_dir = job_["model_dir"].text();
  const bool by_steps = static_cast<bool>(job_["train"]["steps"]);
  const Setting length = job_["train"][by_steps ? "steps" : "epochs"];
  const std::int64_t reached = by_steps ? stored.step : stored.position.epoch;
  if (is_past_end) {
    length.reject("found ", length.text(), ", but the model in ", model_dir,
                  " has been trained for longer, to step ", stored.step, " after ",
                  counted(stored.position.epoch, "whole epoch"),
                  "; `lockstep evaluate` gives its metrics. To train this job, ", kStartAgain);
  }
  std::vector<std::string> changes = changes_;
  if (!other_start_.empty()) changes.push_back(other_start_);
  if (changes.empty()) return;
  reject("the model in ", model_dir, " has finished training, under other settings than this job's:\n  ",
         join(changes, "\n  "), "\n", kStartAgain, ", or train it further by raising ",
         reached < length.integer() ? "eval.early_stopping.patience" : length.place().key);
}

void RunRecorder::begin(TrainContext& context) {
  for (const std::string& change : changes_) log_info("from step ", context.step(), " on, ", change);
  if (!other_start_.empty()) log_info(other_start_, "; a resume goes on from its checkpoint");
  if (has_slower_schedule_) {
    log_info("from step ", context.step(),
             " on, the discriminator's schedule counts steps, where it counted ",
             "updates; to keep its curve, divide its lengths by estimator.discriminator.steps");
  }
  if (context.step() == 0 && context.rank() == 0) after_save();  // a new model has no earlier job to lose
}

void RunRecorder::before_save() {
  if (rows_) write_row_history(job_["model_dir"].text(), *rows_);
  rows_.reset();
}

void RunRecorder::after_save() {
  if (!std::exchange(has_stored_job_, true)) store_job(job_);
}

}  // namespace lockstep::detail::inline libjobs
