#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "lockstep/estimator.h"
#include "lockstep/variables.h"

namespace lockstep {

/// A phase's loss on one batch, with its penalties, and the gradients of that loss before any clipping.
struct Gradients {
  double loss = 0;
  std::map<std::string, Array> by_variable;

  const Array& operator[](const std::string& variable) const;
};

/// A model in memory, which your own loop trains step by step. On the same batches, its steps give the same
/// bits as Estimator::train(). All ranks make the same calls with the same data, and get the same results.
class Trainer {
 public:
  /// The model learns its inputs from `data`, as in an Estimator's first run, and the batch size of `data`
  /// sets the default grain. Without a batch size, all of `data` is one batch. `config` has no model_dir; to
  /// start from a trained model, set its warm_start_from.
  Trainer(ModelFn model_fn, const RunConfig& config, const Dataset& data);
  /// Takes the model and the config of an estimator, such as a GanEstimator, and ignores its model directory.
  Trainer(const Estimator& estimator, const Dataset& data);
  Trainer(Trainer&&) noexcept;
  Trainer& operator=(Trainer&&) noexcept;
  ~Trainer();

  /// Trains on the next batch of the constructor's data, epoch after epoch. Returns the losses, as "loss" or
  /// "PHASE_loss". After a DivergenceError the trainer is back at its last good step, and can go on.
  Metrics step();
  /// The same for a batch of your own: all the rows of `batch`, in order.
  Metrics step(const Dataset& batch);
  std::int64_t steps_done() const;

  /// What step(batch) would now find in a phase, after the updates of the phases before it. Nothing changes.
  /// A model with one phase needs no name.
  Gradients gradients(const Dataset& batch, std::string_view phase = {});

  Metrics evaluate(const Dataset& dataset);
  /// As predictor().predict(), but calls between two changes of the variables share one Predictor.
  Predictions predict(const Dataset& dataset, const PredictOptions& options = {});
  /// A copy of the model as it now predicts, which later steps leave as it is.
  Predictor predictor() const;

  /// All variables, the optimizers' among them, sorted by name.
  std::vector<VariableInfo> variables() const;
  Array variable(const std::string& name) const;
  /// `value` needs the variable's shape. Real numbers are converted to the variable's dtype.
  void set_variable(const std::string& name, const Array& value);
  void set_variables(const std::map<std::string, Array>& values);

  /// Writes a checkpoint, which a Predictor can load and an Estimator can resume from. The directory must
  /// have no checkpoint but this trainer's.
  void save(const std::filesystem::path& model_dir);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace lockstep
