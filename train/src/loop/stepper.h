#pragma once

#include <algorithm>
#include <exception>
#include <optional>

#include "lockstep/detail/metrics_log.h"
#include "loop/divergence.h"
#include "loop/profiler.h"
#include "loop/step_programs.h"

namespace lockstep::detail::inline libtrain {

/// Fetches batches and runs training steps on them.
class Stepper {
 public:
  /// `progress` is where the run stands. take_step() advances it.
  Stepper(const Session& session, const TracedModel& model, Progress& progress, std::int64_t last_step);

  /// Reads the next step's batch and compiles for it. This can fail on one rank alone.
  void fetch();
  /// Runs the step of the fetched batch. A loss that is not finite throws DivergenceError on all ranks.
  void take_step();
  /// Throws DivergenceError, on this rank alone, if the step has left a variable that is not finite.
  void check_variables() { finite_check_.check(progress_.step); }
  /// Appends the latest step's losses and summaries, if that step is one to log.
  void log_step(MetricsLog& log) const;

  const std::vector<TrainContext::Loss>& losses() const { return programs_.losses(); }
  std::int64_t compilations() const { return programs_.compilations(); }
  StepPrograms& programs() { return programs_; }
  /// The plan for the fetched batch.
  PlanReport plan() { return programs_.runner(progress_.step).program().compile(batch_->size); }
  /// Null unless the run is profiled.
  Profiler* profiler() { return profiler_.get(); }

 private:
  using Uploads = std::vector<std::shared_ptr<void>>;
  struct ReadBatch {
    const Batch* batch = nullptr;
    Uploads uploads;
    std::exception_ptr error;
  };

  void read_ahead(bool uploads);
  /// A run that is shorter than the period logs its last step.
  bool is_logged(std::int64_t step) const {
    return step % std::min(session_.config().log_every, last_step_) == 0;
  }
  bool has_summaries(std::int64_t step) const { return !model_.step.summaries.empty() && is_logged(step); }

  const Session& session_;
  const TracedModel& model_;
  Progress& progress_;
  std::int64_t last_step_;
  StepPrograms programs_;
  BatchStream batches_;
  FiniteCheck finite_check_;
  std::unique_ptr<Profiler> profiler_;
  const Batch* batch_ = nullptr;  ///< from fetch() until its step is under way
  Uploads uploads_;
  std::optional<ReadBatch> ahead_;  ///< the next batch, if it was read while a GPU ran the step
  SummaryValues summary_values_;    ///< of the latest logged step, on rank 0
};

}  // namespace lockstep::detail::inline libtrain
