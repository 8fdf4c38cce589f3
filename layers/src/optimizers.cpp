// The formulas. Slots have Keras's names, which checkpoints store.

#include "lockstep/optimizers.h"

#include <cmath>
#include <functional>

#include "arguments.h"
#include "lockstep/detail/elementary.h"
#include "lockstep/ops.h"
#include "update_rule.h"

namespace lockstep::detail::inline liblayers {

void adam_formula(const AdamConstants& constants, VariableUpdate& update, const StepScalars& scalars) {
  const auto unbiased = [&](double beta) { return 1 - exp(scalars.updates * elementary::log(beta)); };
  const Tensor rate =
      update.scalar(scalars.rate * sqrt(unbiased(constants.beta_2)) / unbiased(constants.beta_1));
  Tensor& m = update.slot("momentum");
  Tensor& v = update.slot("velocity");
  m = m + (update.gradient() - m) * (1 - constants.beta_1);
  v = v + (square(update.gradient()) - v) * (1 - constants.beta_2);
  Tensor& scale = constants.amsgrad ? update.slot("velocity_hat") : v;
  if (constants.amsgrad) scale = maximum(scale, v);
  update.weights() = update.weights() - m * rate / (sqrt(scale) + constants.epsilon);
}

}  // namespace lockstep::detail::inline liblayers

namespace lockstep::optimizers {
namespace {

using detail::CommonOptimizerOptions;
using detail::optimizer_from_rule;
using detail::require_decay;
using detail::require_not_negative;
using detail::StepScalars;
using detail::UntouchedRows;
using detail::VariableUpdate;

Tensor moving_average(const Tensor& average, const Tensor& x, double decay) {
  return average * decay + x * (1 - decay);
}

/// x ^ exponent, for x >= 0.
Tensor power(const Tensor& x, double exponent) {
  if (exponent == 0) return constant(1, x.dtype());
  return exponent == 0.5 ? sqrt(x) : exp(log(x) * exponent);
}

Optimizer any_adam(std::string_view name, const auto& options) {
  require_decay(name, "beta_1", options.beta_1);
  require_decay(name, "beta_2", options.beta_2);
  require_not_negative(name, "an epsilon", options.epsilon);
  const detail::AdamConstants constants{options.beta_1, options.beta_2, options.epsilon, options.amsgrad};
  const auto formula = std::bind_front(detail::adam_formula, constants);
  return optimizer_from_rule(CommonOptimizerOptions::of(options), {formula});
}

}  // namespace

Optimizer sgd(const SgdOptions& options) {
  require_decay("sgd", "a momentum", options.momentum);
  const auto formula = [options](VariableUpdate& update, const StepScalars& scalars) {
    const Tensor step = update.gradient() * update.scalar(scalars.rate);
    if (options.momentum == 0) {
      update.weights() = update.weights() - step;
      return;
    }
    Tensor& m = update.slot("momentum");
    m = m * options.momentum - step;
    update.weights() = update.weights() + (options.nesterov ? m * options.momentum - step : m);
  };
  return optimizer_from_rule(CommonOptimizerOptions::of(options),
                             {formula, options.momentum == 0 ? UntouchedRows::stay : UntouchedRows::move});
}

Optimizer adam(const AdamOptions& options) { return any_adam("adam", options); }
Optimizer adamw(const AdamwOptions& options) { return any_adam("adamw", options); }

Optimizer adadelta(const AdadeltaOptions& options) {
  require_decay("adadelta", "rho", options.rho);
  require_not_negative("adadelta", "an epsilon", options.epsilon);
  const auto formula = [options](VariableUpdate& update, const StepScalars& scalars) {
    const Tensor rate = update.scalar(scalars.rate);
    Tensor& gradients = update.slot("accumulated_grad");
    Tensor& deltas = update.slot("accumulated_delta_var");
    gradients = moving_average(gradients, square(update.gradient()), options.rho);
    const Tensor delta =
        sqrt(deltas + options.epsilon) * update.gradient() / sqrt(gradients + options.epsilon);
    deltas = moving_average(deltas, square(delta), options.rho);
    update.weights() = update.weights() - delta * rate;
  };
  return optimizer_from_rule(CommonOptimizerOptions::of(options), {formula});
}

Optimizer adagrad(const AdagradOptions& options) {
  require_not_negative("adagrad", "an initial_accumulator_value", options.initial_accumulator_value);
  require_not_negative("adagrad", "an epsilon", options.epsilon);
  const auto formula = [options](VariableUpdate& update, const StepScalars& scalars) {
    const Tensor rate = update.scalar(scalars.rate);
    Tensor& squares = update.slot("accumulator", options.initial_accumulator_value);
    squares = squares + square(update.gradient());
    update.weights() = update.weights() - update.gradient() * rate / sqrt(squares + options.epsilon);
  };
  return optimizer_from_rule(CommonOptimizerOptions::of(options), {formula, UntouchedRows::stay});
}

Optimizer rmsprop(const RmspropOptions& options) {
  require_decay("rmsprop", "rho", options.rho);
  require_decay("rmsprop", "a momentum", options.momentum);
  require_not_negative("rmsprop", "an epsilon", options.epsilon);
  const auto formula = [options](VariableUpdate& update, const StepScalars& scalars) {
    const Tensor rate = update.scalar(scalars.rate);
    Tensor& velocity = update.slot("velocity");
    velocity = moving_average(velocity, square(update.gradient()), options.rho);
    Tensor spread = velocity;
    if (options.centered) {
      Tensor& average = update.slot("average_gradient");
      average = moving_average(average, update.gradient(), options.rho);
      spread = maximum(velocity - square(average), 0);  // rounding takes a steady gradient's below 0
    }
    Tensor step = update.gradient() * rate / sqrt(spread + options.epsilon);
    if (options.momentum > 0) {
      Tensor& momentum = update.slot("momentum");
      step = momentum = momentum * options.momentum + step;
    }
    update.weights() = update.weights() - step;
  };
  return optimizer_from_rule(CommonOptimizerOptions::of(options), {formula});
}

Optimizer ftrl(const FtrlOptions& options) {
  const double exponent = -options.learning_rate_power;
  const double l1 = options.l1_regularization_strength;
  const double l2 = options.l2_regularization_strength;
  const double shrinkage = options.l2_shrinkage_regularization_strength;
  if (!std::isfinite(exponent) || exponent < 0)
    detail::reject("ftrl: expected a learning_rate_power of 0 or less, found ", options.learning_rate_power);
  require_not_negative("ftrl", "an initial_accumulator_value", options.initial_accumulator_value);
  require_not_negative("ftrl", "an l1_regularization_strength", l1);
  require_not_negative("ftrl", "an l2_regularization_strength", l2);
  require_not_negative("ftrl", "an l2_shrinkage_regularization_strength", shrinkage);
  require_not_negative("ftrl", "a beta", options.beta);
  const auto formula = [=](VariableUpdate& update, const StepScalars& scalars) {
    const Tensor rate = update.scalar(scalars.rate);
    update.only_if(greater(rate, 0));  // it divides by the rate, which a schedule may take to 0
    Tensor& squares = update.slot("accumulator", options.initial_accumulator_value);
    Tensor& linear = update.slot("linear");
    const Tensor before = power(squares, exponent);
    squares = squares + square(update.gradient());
    const Tensor after = power(squares, exponent);
    linear = linear + (update.gradient() + update.weights() * (2 * shrinkage - (after - before) / rate));
    const Tensor excess = minimum(maximum(linear, -l1), l1) - linear;
    // An accumulator that starts at 0 would give 0 / 0 until its first gradient.
    update.weights() = select(equal(excess, 0), 0, excess / ((after + options.beta) / rate + 2 * l2));
  };
  return optimizer_from_rule(CommonOptimizerOptions::of(options), {formula, UntouchedRows::must_skip});
}

}  // namespace lockstep::optimizers
