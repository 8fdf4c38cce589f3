#pragma once

#include <cstdint>
#include <memory>
#include <optional>

#include "keys/run_keys.h"
#include "lockstep/detail/manifest.h"
#include "resume/run_recorder.h"
#include "resume/status_writer.h"
#include "types/estimator_type.h"

namespace lockstep::detail::inline libjobs {

enum class Use : std::uint8_t { train, evaluate, predict, explain };

/// A job with the data that one use of it needs, opened and checked on every rank.
class OpenJob {
 public:
  /// `parts` has a communicator, and outlives this.
  OpenJob(Setting job, const Job::Parts& parts, Use use);

  /// `seconds_used` have already passed of train.max_time.
  std::optional<Metrics> train(const std::shared_ptr<StatusWriter>& status, double seconds_used) const;
  Metrics evaluate(bool with_importance) const;
  Explanation explain(const ExplainOptions& options) const;
  Predictor predictor() const { return estimator_->predictor(); }

 private:
  bool evaluates_on_training_data(Use use) const;
  Metrics with_comparison(Metrics metrics) const;
  void open_data(Use use);
  HeldRows held_rows(Communicator& communicator, Use use);

  Setting job_;
  const Job::Parts& parts_;
  const EstimatorType& type_;
  RunOptions options_;
  std::shared_ptr<RunRecorder> recorder_ = std::make_shared<RunRecorder>();
  std::optional<SavedModel> stored_;
  PretrainedLayers pretrained_;
  std::optional<Dataset> train_as_read_, train_, eval_;
  std::optional<Estimator> estimator_;
};

}  // namespace lockstep::detail::inline libjobs
