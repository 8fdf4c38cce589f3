// Optimizers, with the arguments, defaults and formulas of Keras 3. The learning rate is that of the global
// batch: it never needs rescaling for the rank count.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "lockstep/schedules.h"
#include "lockstep/scope.h"

namespace lockstep {

class Optimizer {
 public:
  /// The arguments of an update rule, for one variable.
  struct Update {
    Variable variable;
    Tensor gradient;
    Tensor iteration;  ///< a float64 scalar that counts this optimizer's updates from 1
    Scope slots;       ///< holds the optimizer's state for this variable, such as momentum
  };
  using Rule = std::function<void(const Update&)>;
  /// A rule that sees all variables at once, as clipping by their global norm must.
  using JointRule = std::function<void(const std::vector<Update>&)>;

  Optimizer() = default;
  explicit Optimizer(Rule rule);
  static Optimizer jointly(JointRule rule, std::optional<LearningRate::End> schedule_end = {});
  explicit operator bool() const { return static_cast<bool>(rule_); }
  /// The step at which the learning rate falls to 0 for good. Empty if it never does.
  const std::optional<LearningRate::End>& schedule_end() const { return schedule_end_; }

  /// Adds one optimizer step to the graph. It updates the trainable `variables` that the scalar `loss`
  /// depends on. The optimizer's own variables go in `scope`.
  void minimize(const Scope& scope, const Tensor& loss, const std::vector<Variable>& variables) const;

 private:
  JointRule rule_;
  std::optional<LearningRate::End> schedule_end_;
};

namespace optimizers {

// Every optimizer's options end with the same fields:
//   weight_decay                 an update first takes weight_decay * learning_rate of each weight away
//   clipnorm                     the largest norm of each variable's gradient
//   clipvalue                    the largest magnitude of a gradient's elements
//   global_clipnorm              the largest norm of all gradients together. Set one of the three at most
//   gradient_accumulation_steps  update once in so many steps, by the mean of their gradients
//   exclude_from_weight_decay    parts of variables' paths, such as "bias" or a layer's name
//
// Under sgd without momentum, adagrad and ftrl, a step reads and writes only the rows of an embedding that it
// looked up, unless the table's weights decay or gradients accumulate.

struct SgdOptions {
  LearningRate learning_rate = 0.01;
  double momentum = 0;
  bool nesterov = false;
  double weight_decay = 0, clipnorm = 0, clipvalue = 0, global_clipnorm = 0;
  std::int64_t gradient_accumulation_steps = 1;
  std::vector<std::string> exclude_from_weight_decay;
};
Optimizer sgd(const SgdOptions& options = {});

struct AdamOptions {
  LearningRate learning_rate = 0.001;
  double beta_1 = 0.9;
  double beta_2 = 0.999;
  double epsilon = 1e-7;
  bool amsgrad = false;
  double weight_decay = 0, clipnorm = 0, clipvalue = 0, global_clipnorm = 0;
  std::int64_t gradient_accumulation_steps = 1;
  std::vector<std::string> exclude_from_weight_decay;
};
Optimizer adam(const AdamOptions& options = {});

struct AdamwOptions {
  LearningRate learning_rate = 0.001;
  double beta_1 = 0.9;
  double beta_2 = 0.999;
  double epsilon = 1e-7;
  bool amsgrad = false;
  double weight_decay = 0.004, clipnorm = 0, clipvalue = 0, global_clipnorm = 0;
  std::int64_t gradient_accumulation_steps = 1;
  std::vector<std::string> exclude_from_weight_decay;
};
Optimizer adamw(const AdamwOptions& options = {});

struct AdadeltaOptions {
  LearningRate learning_rate = 0.001;
  double rho = 0.95;
  double epsilon = 1e-7;
  double weight_decay = 0, clipnorm = 0, clipvalue = 0, global_clipnorm = 0;
  std::int64_t gradient_accumulation_steps = 1;
  std::vector<std::string> exclude_from_weight_decay;
};
Optimizer adadelta(const AdadeltaOptions& options = {});

struct AdagradOptions {
  LearningRate learning_rate = 0.001;
  double initial_accumulator_value = 0.1;
  double epsilon = 1e-7;
  double weight_decay = 0, clipnorm = 0, clipvalue = 0, global_clipnorm = 0;
  std::int64_t gradient_accumulation_steps = 1;
  std::vector<std::string> exclude_from_weight_decay;
};
Optimizer adagrad(const AdagradOptions& options = {});

struct RmspropOptions {
  LearningRate learning_rate = 0.001;
  double rho = 0.9;
  double momentum = 0;
  double epsilon = 1e-7;
  bool centered = false;
  double weight_decay = 0, clipnorm = 0, clipvalue = 0, global_clipnorm = 0;
  std::int64_t gradient_accumulation_steps = 1;
  std::vector<std::string> exclude_from_weight_decay;
};
Optimizer rmsprop(const RmspropOptions& options = {});

struct FtrlOptions {
  LearningRate learning_rate = 0.001;
  double learning_rate_power = -0.5;
  double initial_accumulator_value = 0.1;
  double l1_regularization_strength = 0;
  double l2_regularization_strength = 0;
  double l2_shrinkage_regularization_strength = 0;
  double beta = 0;
  double weight_decay = 0, clipnorm = 0, clipvalue = 0, global_clipnorm = 0;
  std::int64_t gradient_accumulation_steps = 1;
  std::vector<std::string> exclude_from_weight_decay;
};
/// Unlike Keras's FTRL, this optimizer changes an embedding row only in steps that look it up.
Optimizer ftrl(const FtrlOptions& options = {});

struct MuonOptions {
  /// The factor on a matrix's orthogonal update.
  enum class Scaling : std::uint8_t {
    match_rms_adamw,  ///< 0.2 * sqrt(max(inputs, outputs)), so that AdamW's learning rates fit
    original,         ///< sqrt(max(1, outputs / inputs))
  };

  LearningRate learning_rate = 0.001;
  double momentum = 0.95;
  bool nesterov = true;
  std::int64_t ns_steps = 5;  ///< the rounds of Newton-Schulz iteration
  Scaling scaling = Scaling::match_rms_adamw;
  /// Parts of the paths of matrices that AdamW is to update, such as the name of the output layer.
  std::vector<std::string> exclude_layers;
  double adam_lr_ratio = 1;  ///< AdamW's learning rate, as a multiple of `learning_rate`
  double adam_beta_1 = 0.9;
  double adam_beta_2 = 0.999;
  double epsilon = 1e-7;
  double weight_decay = 0.1, clipnorm = 0, clipvalue = 0, global_clipnorm = 0;
  std::int64_t gradient_accumulation_steps = 1;
  std::vector<std::string> exclude_from_weight_decay;
};
/// Updates each matrix by its orthogonalised momentum, as torch.optim.Muon does. A convolution's kernel
/// counts as a matrix. AdamW updates scalars, vectors, and the variables that are named "embeddings".
Optimizer muon(const MuonOptions& options = {});

}  // namespace optimizers
}  // namespace lockstep
