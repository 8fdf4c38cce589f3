#pragma once

#include "lockstep/detail/manifest.h"
#include "lockstep/estimator.h"

namespace lockstep::detail::inline libtrain {

/// The rules of evaluation during training: when it is due, which checkpoint is best, and when to give up.
/// Its state is an EarlyStoppingState, which checkpoints store, so a resumed run decides the same.
class Monitor {
 public:
  /// Never due.
  Monitor() = default;
  /// `metrics` are the names that an evaluation gives, and `data` is what it reads.
  Monitor(EvalOptions options, const std::vector<std::string>& metrics, const data::Source& data);

  /// The stored state, as far as it holds under these options. Its best checkpoint needs rescore().
  EarlyStoppingState carry_over(const EarlyStoppingState& stored) const;
  /// Takes in the monitored metric of the best checkpoint, measured again. Returns whether it has changed.
  static bool rescore(EarlyStoppingState& state, double value);

  bool keeps_best() const { return options_.keep_best; }
  /// Whether the step that led to `progress` is followed by an evaluation.
  bool is_due(const Progress& progress) const;
  /// Takes in the monitored metric at this step. An evaluation that was not due may become the best, but does
  /// not count for early stopping, which thus does not depend on where a run was cut.
  void record(Progress& progress, double value) const;
  bool stops_early(const EarlyStoppingState& state) const;

 private:
  /// Whether a stored state comes from another metric, goal or data.
  bool differs_from(const EarlyStoppingState& stored) const;

  EvalOptions options_;
  EarlyStoppingState fresh_;
};

}  // namespace lockstep::detail::inline libtrain
