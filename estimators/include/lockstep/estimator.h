#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "lockstep/dataset.h"
#include "lockstep/features.h"
#include "lockstep/hooks.h"
#include "lockstep/metrics.h"
#include "lockstep/optimizers.h"
#include "lockstep/predictor.h"
#include "lockstep/run_config.h"
#include "lockstep/scope.h"

namespace lockstep {

/// One update within a training step.
struct Phase {
  std::string name;
  /// Called after the updates of the earlier phases, so variables read in it have their new values.
  /// It may also use tensors made before them.
  std::function<Tensor()> loss;
  Optimizer optimizer;
  std::string scope = {};  ///< the path of the variables to update; empty for all
  std::function<void()> after_update = {};
};

/// What a model function returns. Each mode reads only its own fields.
struct EstimatorSpec {
  std::vector<std::pair<std::string, Tensor>> predictions = {};  ///< predict; each has the batch axis first
  Tensor loss = {};                                              ///< train and eval; a scalar
  Optimizer optimizer = {};                                      ///< train
  std::map<std::string, Metric> metrics = {};                    ///< eval
  std::vector<Phase> phases = {};             ///< train, in place of `loss` and `optimizer`
  std::vector<std::string> class_names = {};  ///< predict; what a prediction named `class_ids` stands for
};

/// Builds the model for the whole global batch, as if there were one process. It is called for each mode,
/// which the scope knows; there are no labels in Mode::predict.
using ModelFn =
    std::function<EstimatorSpec(const Scope& scope, const Features& features, const Features& labels)>;

/// Give `steps` or `epochs`. Both count from the start of the model's life, so a finished run does nothing.
struct TrainOptions {
  std::optional<std::int64_t> steps = {};
  std::optional<std::int64_t> epochs = {};
  std::vector<std::shared_ptr<Hook>> hooks = {};
};

/// Trains, evaluates and predicts with a model whose state lives in `config.model_dir`. All ranks make the
/// same calls with the same data sets, and get the same results. A fault in the data, the model
/// directory or a hook is thrown on all; one inside a step, such as a computed id out of range, only where it
/// happened, so let run_main() catch it.
class Estimator {
 public:
  Estimator(ModelFn model_fn, RunConfig config);

  /// Starts, or resumes from the newest whole checkpoint. Returns the step reached.
  std::int64_t train(const Dataset& dataset, const TrainOptions& options) const;
  /// The spec's metrics, with `loss` and `global_step`.
  Metrics evaluate(const Dataset& dataset) const;
  Predictions predict(const Dataset& dataset) const;
  /// Checks both data sets before the first step, trains, and adds the evaluation to the model's log.
  Metrics train_and_evaluate(const Dataset& train_data, const Dataset& eval_data,
                             const TrainOptions& options) const;

  /// Compiles the training step without running it or touching the model directory.
  Explanation explain(const Dataset& dataset, const ExplainOptions& options = {}) const;

  const RunConfig& config() const { return config_; }

 private:
  ModelFn model_fn_;
  RunConfig config_;
};

}  // namespace lockstep
