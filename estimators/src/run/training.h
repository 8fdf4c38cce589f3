#pragma once

#include <chrono>
#include <memory>
#include <optional>

#include "lockstep/estimator.h"
#include "run/divergence.h"
#include "run/evaluation.h"
#include "run/model_hook.h"
#include "run/monitor.h"
#include "run/profiler.h"
#include "run/recalibration.h"
#include "run/record_hook.h"
#include "run/runner.h"
#include "run/stop_signals.h"
#include "run/tracing.h"
#include "storage/directory_lock.h"
#include "storage/metrics_log.h"

namespace lockstep::detail {

/// One call of Estimator::train. Whatever can be checked is checked before the model directory is touched.
class Training final : public TrainContext {
 public:
  /// Traces the model, and restores or initializes its variables.
  Training(const ModelFn& model_fn, const TableInputs* table_inputs, const RunConfig& config,
           const Dataset& dataset, TrainOptions options);

  const SavedModel& model() const { return *model_; }
  /// Makes run() evaluate. `data` is what the evaluation reads.
  void evaluate_with(Evaluation evaluation, const EvalOptions& options, const data::Source& data);
  void run();
  /// After run(), the metrics of the checkpoint that the model directory serves.
  Metrics final_evaluation();

  int rank() const override { return session_.target().rank.index; }
  std::int64_t step() const override { return progress_.step; }
  std::int64_t last_step() const override { return last_step_; }
  std::int64_t epoch() const override { return progress_.position.epoch; }
  const std::vector<Loss>& losses() const override { return losses_; }
  Array variable(const std::string& name) const override { return session_.variables()->read(name); }
  void request_stop() override { stop_requested_ = true; }
  Ending ending() const override { return ending_; }
  std::int64_t compilations() const override { return runner_->program().compilations(); }

 private:
  using Clock = std::chrono::steady_clock;

  TrainGraph trace(const ModelFn& model_fn, const TableInputs* table_inputs, const Dataset& dataset,
                   const std::optional<Manifest>& resumed);
  void load_variables(const TrainGraph& traced);
  bool gives_up() const { return monitor_.gives_up(monitor_.carry_over(progress_.standing)); }
  void settle_finished_run();
  void recalibrate_finished_run();
  void prepare_model_hooks();
  void open_model_dir();
  void fetch(BatchStream& batches);
  void take_step();
  void between_steps(BatchStream& batches);
  void agree_on_ending(const std::function<void()>& work);
  void require_finite();
  void require_batch();
  Ending own_ending() const;
  void notify(void (Hook::*event)(TrainContext&));
  bool is_logged(std::int64_t step) const { return step % session_.config().log_every == 0; }
  void log_step();
  void evaluate();
  void close_step(bool must_save);
  void save();

  Clock::time_point started_ = Clock::now();
  Session session_;
  TrainOptions options_;
  std::vector<ModelHook*> model_hooks_;  ///< among those of `options_`
  RecordHook* recorder_ = nullptr;       ///< likewise, if a job runs this
  std::optional<DirectoryLock> lock_;    ///< on rank 0
  std::optional<MetricsLog> log_;        ///< on rank 0
  std::optional<StopSignals> signals_;
  std::optional<ModelData> data_;
  std::optional<SavedModel> model_;
  std::optional<Runner> runner_;
  std::optional<Profiler> profiler_;
  std::optional<FiniteCheck> finite_check_;
  bool resumed_ = false;
  std::int64_t last_step_ = 0;

  std::map<std::string, Summary> summaries_;
  std::optional<Runner> summary_runner_;
  std::optional<Evaluation> evaluation_;
  std::optional<Recalibration> recalibration_;
  Monitor monitor_;

  Progress progress_;
  RunRecord record_;
  std::optional<std::int64_t> former_best_;  ///< the step of a best checkpoint that this run does not keep
  const Batch* batch_ = nullptr;             ///< of the next step
  std::vector<Loss> losses_;
  SummaryValues summary_values_;    ///< of the latest logged step, on rank 0
  std::optional<Metrics> metrics_;  ///< of this step
  std::optional<std::string> spoilt_variable_;
  std::optional<std::string> fetch_failure_;  ///< one that is not bad input
  bool stop_requested_ = false;
  Ending ending_ = Ending::none;
};

}  // namespace lockstep::detail
