// Optimizers, with the arguments, defaults and formulas of Keras 3. The learning rate is that of the global
// batch: it never needs rescaling for the rank count.
#pragma once

#include <functional>
#include <utility>
#include <vector>

#include "lockstep/scope.h"

namespace lockstep {

class Optimizer {
 public:
  /// What the rule for one variable is given.
  struct Update {
    Variable variable;
    Tensor gradient;
    Tensor iteration;  ///< a float64 scalar that counts this optimizer's updates from 1
    Scope slots;       ///< for the state that goes with the variable
  };
  using Rule = std::function<void(const Update&)>;

  Optimizer() = default;
  explicit Optimizer(Rule rule) : rule_(std::move(rule)) {}
  explicit operator bool() const { return static_cast<bool>(rule_); }

  /// Adds one update of those of `variables` that are trainable and that the scalar `loss` depends on.
  /// The optimizer's own variables go in `scope`.
  void minimize(const Scope& scope, const Tensor& loss, const std::vector<Variable>& variables) const;

 private:
  Rule rule_;
};

namespace optimizers {

struct SgdOptions {
  double learning_rate = 0.01;
  double momentum = 0;
  bool nesterov = false;
};
Optimizer sgd(const SgdOptions& options = {});

struct AdamOptions {
  double learning_rate = 0.001;
  double beta_1 = 0.9;
  double beta_2 = 0.999;
  double epsilon = 1e-7;
  bool amsgrad = false;
};
Optimizer adam(const AdamOptions& options = {});

struct AdadeltaOptions {
  double learning_rate = 0.001;
  double rho = 0.95;
  double epsilon = 1e-7;
};
Optimizer adadelta(const AdadeltaOptions& options = {});

}  // namespace optimizers
}  // namespace lockstep
