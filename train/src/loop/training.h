#pragma once

#include <chrono>

#include "lockstep/distributed.h"
#include "loop/run_directory.h"
#include "loop/stepper.h"
#include "loop/stop_signals.h"
#include "loop/validation.h"

namespace lockstep::detail::inline libtrain {

/// One call of Estimator::train. It decides when to step, evaluate, save and stop, and its parts do the work.
/// Whatever can be checked is checked before the model directory is touched.
///
/// Every failure is an exception. Work that can fail on one rank alone runs inside agree(), which throws the
/// same kind of error on all ranks.
class Training final : public TrainContext {
 public:
  /// Traces the model, and restores or initializes its variables.
  Training(const ModelDefinition& definition, const RunConfig& config, const Dataset& dataset,
           TrainOptions options);

  const SavedModel& model() const { return model_.saved; }
  /// Makes run() evaluate.
  void validate_with(Validation validation) { validation_ = std::move(validation); }
  void run();
  /// After run(), the metrics of the checkpoint that the model directory serves. It may drop variables.
  Metrics final_evaluation();

  int rank() const override { return rank_of(session_.communicator()); }
  std::int64_t step() const override { return progress_.step; }
  std::int64_t last_step() const override { return last_step_; }
  std::int64_t epoch() const override { return progress_.position.epoch; }
  const std::vector<Loss>& losses() const override { return stepper_->losses(); }
  Array variable(const std::string& name) const override { return session_.variables()->read(name); }
  const std::string& checkpoint_hash() const override { return directory_.hash(); }
  std::int64_t checkpoint_step() const override { return directory_.saved_step(); }
  void request_stop() override { stop_requested_ = true; }
  Ending ending() const override { return ending_; }
  bool was_signalled() const override { return was_signalled_; }
  std::int64_t compilations() const override { return stepper_->compilations(); }

 private:
  using Clock = std::chrono::steady_clock;

  void report_finished_run(bool has_stopped_early);
  void start();
  void take_step();
  /// Replays the steps since the last checkpoint and saves the last good one. Returns what to tell the user.
  std::string investigate_divergence();
  void evaluate_and_save(bool must_save);
  /// Training may go on before finish_save(), which does nothing if no save is under way.
  void start_save(bool is_recalibrated);
  void finish_save();
  /// Returns whether the run ends, or a save is ready to be finished.
  bool agree_on_ending(const std::function<void()>& work);
  Ending own_ending() const;
  void notify(void (Hook::*event)(TrainContext&));

  Clock::time_point started_ = Clock::now();
  Session session_;
  TrainOptions options_;
  RunDirectory directory_;
  TracedModel model_;
  Progress progress_;
  Progress saved_progress_;  ///< that of the newest checkpoint, or else of the start
  std::int64_t last_step_ = 0;
  Validation validation_;
  std::optional<Recalibration> recalibration_;
  std::optional<Stepper> stepper_;  ///< once there is a step to take
  std::optional<StopSignals> signals_;
  bool stop_requested_ = false, was_signalled_ = false;
  bool hooks_wait_ = false;  ///< for each checkpoint, on any rank
  Ending ending_ = Ending::none;
};

}  // namespace lockstep::detail::inline libtrain
