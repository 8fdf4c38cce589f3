#pragma once

#include <memory>
#include <optional>

#include "lockstep/estimator.h"
#include "run/runner.h"
#include "run/tracing.h"
#include "storage/directory_lock.h"
#include "storage/metrics_log.h"

namespace lockstep::detail {

void require_batch_size(const Dataset& dataset);

/// One call of Estimator::train. Whatever can be checked is checked before the model directory is touched.
class Training final : public TrainContext {
 public:
  /// Traces the model, and restores or initializes its variables.
  Training(const ModelFn& model_fn, const RunConfig& config, const Dataset& dataset, TrainOptions options);

  const SavedModel& model() const { return *model_; }
  /// Returns whether there was anything left to do.
  bool run();
  void log_evaluation(const Metrics& metrics);

  int rank() const override { return session_.target().rank.index; }
  std::int64_t step() const override { return progress_.step; }
  std::int64_t last_step() const override { return last_step_; }
  std::int64_t epoch() const override { return progress_.position.epoch; }
  const std::vector<Loss>& losses() const override { return losses_; }
  Array variable(const std::string& name) const override { return session_.variables()->read(name); }
  void request_stop() override { stop_requested_ = true; }
  Ending ending() const override { return step() >= last_step_ ? Ending::last_step : Ending::none; }

 private:
  void load_variables(const TrainGraph& traced, bool resuming);
  void announce(const PlanReport& plan) const;
  void open_model_dir();
  void take_step(const Batch& batch);
  bool notify(void (Hook::*event)(TrainContext&));
  void log_losses();
  void save();

  Session session_;
  TrainOptions options_;
  std::optional<DirectoryLock> lock_;  ///< on rank 0
  std::optional<MetricsLog> log_;      ///< on rank 0
  std::optional<ModelData> data_;
  std::optional<SavedModel> model_;
  std::optional<Runner> runner_;
  Progress progress_;
  std::int64_t last_step_ = 0;
  std::vector<Loss> losses_;
  bool stop_requested_ = false;
};

}  // namespace lockstep::detail
