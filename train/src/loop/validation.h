#pragma once

#include "loop/evaluation.h"
#include "loop/monitor.h"

namespace lockstep::detail::inline libtrain {

/// Evaluation during training. All ranks call every method that takes a session.
class Validation {
 public:
  /// For a run without evaluation data. It is never due.
  Validation() = default;
  /// `data` is what `evaluation` reads.
  Validation(const Evaluation& evaluation, const EvalOptions& options, const data::Source& data)
      : evaluation_(evaluation), monitor_(options, evaluation.metric_names(), data) {}

  explicit operator bool() const { return evaluation_.has_value(); }
  const Monitor& monitor() const { return monitor_; }

  /// Carries a stored state over to a resumed run. The best checkpoint is scored again, since the data, the
  /// metric or the loss may have changed. If its score has changed, this returns its metrics.
  std::optional<Metrics> resume(const Session& session, EarlyStoppingState& state) const;
  /// Evaluates the session's variables, which are those of `step`.
  const Metrics& measure(const Session& session, std::int64_t step);
  /// The same, and updates the best checkpoint and the count for early stopping.
  const Metrics& validate(const Session& session, Progress& progress);
  /// Null unless the latest evaluation was of `step`.
  const Metrics* metrics_of(std::int64_t step) const { return step == latest_step_ ? &latest_ : nullptr; }
  /// Evaluates the checkpoint that `config.model_dir` serves, in a session of its own.
  Metrics evaluate_served(const RunConfig& config) const;

 private:
  std::optional<Evaluation> evaluation_;
  Monitor monitor_;
  Metrics latest_;
  std::optional<std::int64_t> latest_step_;
};

/// Lets a run resume although its best checkpoint has been damaged or removed. All ranks call it.
void forget_lost_best(const Session& session, EarlyStoppingState& state);

}  // namespace lockstep::detail::inline libtrain
