// Each rule computes all its new values before it assigns any, so that they fuse into one pass.

#include "lockstep/optimizers.h"

#include <algorithm>
#include <cmath>
#include <iterator>

#include "lockstep/detail/autodiff.h"
#include "lockstep/detail/text.h"
#include "lockstep/detail/trace.h"
#include "lockstep/ops.h"

namespace lockstep {
namespace {

using detail::reject;

Variable slot(const Optimizer::Update& update, std::string_view name) {
  return update.slots.variable(name, update.gradient.shape(), update.gradient.dtype(), {.trainable = false});
}

/// The loss may have read a variable before an assignment to it, or after, or both; every reading counts.
Tensors variable_gradients(const detail::Trace& trace, const Tensor& loss,
                           const std::vector<Variable>& variables) {
  Tensors versions;
  for (const Variable& variable : variables)
    std::ranges::copy(trace.versions(variable), std::back_inserter(versions));
  const Tensors terms = detail::pull_back({loss}, {constant(1, loss.dtype())}, versions);
  Tensors totals;
  auto term = terms.begin();
  for (const Variable& variable : variables) {
    Tensor& total = totals.emplace_back();
    for (const auto end = term + std::ssize(trace.versions(variable)); term != end; ++term) {
      if (*term) total = total ? total + *term : *term;
    }
  }
  return totals;
}

void require_decay(std::string_view name, double value) {
  const bool in_range = value >= 0 && value < 1;
  if (!in_range) reject("optimizer: expected ", name, " in [0, 1), found ", value);
}

void require_not_negative(std::string_view name, double value) {
  if (!(value >= 0) || std::isinf(value))
    reject("optimizer: expected ", name, " of 0 or more, found ", value);
}

}  // namespace

void Optimizer::minimize(const Scope& scope, const Tensor& loss,
                         const std::vector<Variable>& variables) const {
  if (!rule_) reject("training needs an optimizer");
  if (loss.rank() != 0 || !is_floating(loss.dtype())) {
    reject("expected the loss to be a real scalar, such as mean(losses), found ", detail::type_of(loss));
  }
  std::vector<Variable> trainable;
  std::ranges::copy_if(variables, std::back_inserter(trainable), [](const Variable& variable) {
    return variable.trainable() && is_floating(variable.value().dtype());
  });
  const Tensors gradients = variable_gradients(detail::Trace::of(scope), loss, trainable);

  const detail::OriginGuard origin({.layer = scope.path()});
  const Variable iterations = scope.variable("iterations", {}, DType::int64, {.trainable = false});
  iterations.assign(iterations.value() + 1);
  const Tensor iteration = cast(iterations.value(), DType::float64);
  bool any = false;
  for (std::size_t index = 0; index < trainable.size(); ++index) {
    if (!gradients[index]) continue;
    const Scope slots = scope.in(trainable[index].name());
    const detail::OriginGuard slot_origin({.layer = slots.path()});
    rule_({trainable[index], gradients[index], iteration, slots});
    any = true;
  }
  if (!any)
    reject("the loss depends on none of the ", trainable.size(), " trainable variables given to '",
           scope.path(), "'");
}

namespace optimizers {

Optimizer sgd(const SgdOptions& options) {
  require_not_negative("a learning_rate", options.learning_rate);
  require_decay("a momentum", options.momentum);
  return Optimizer([options](const Optimizer::Update& update) {
    const Tensor weights = update.variable.value();
    const Tensor descent = update.gradient * options.learning_rate;
    if (options.momentum == 0) {
      update.variable.assign(weights - descent);
      return;
    }
    const Variable momentum = slot(update, "momentum");
    const Tensor m = momentum.value() * options.momentum - descent;
    update.variable.assign(weights + (options.nesterov ? m * options.momentum - descent : m));
    momentum.assign(m);
  });
}

Optimizer adam(const AdamOptions& options) {
  require_not_negative("a learning_rate", options.learning_rate);
  require_not_negative("an epsilon", options.epsilon);
  require_decay("beta_1", options.beta_1);
  require_decay("beta_2", options.beta_2);
  return Optimizer([options](const Optimizer::Update& update) {
    const auto unbiased = [&](double beta) { return 1 - exp(update.iteration * std::log(beta)); };
    const Tensor& g = update.gradient;
    const Tensor rate =
        cast(options.learning_rate * sqrt(unbiased(options.beta_2)) / unbiased(options.beta_1), g.dtype());
    const Variable momentum = slot(update, "momentum");
    const Variable velocity = slot(update, "velocity");
    const Tensor m = momentum.value() + (g - momentum.value()) * (1 - options.beta_1);
    const Tensor v = velocity.value() + (square(g) - velocity.value()) * (1 - options.beta_2);
    const auto descend = [&](const Tensor& scale) {
      update.variable.assign(update.variable.value() - m * rate / (sqrt(scale) + options.epsilon));
    };
    if (options.amsgrad) {
      const Variable peak = slot(update, "velocity_hat");
      const Tensor highest = maximum(peak.value(), v);
      descend(highest);
      peak.assign(highest);
    } else {
      descend(v);
    }
    momentum.assign(m);
    velocity.assign(v);
  });
}

Optimizer adadelta(const AdadeltaOptions& options) {
  require_not_negative("a learning_rate", options.learning_rate);
  require_not_negative("an epsilon", options.epsilon);
  require_decay("rho", options.rho);
  return Optimizer([options](const Optimizer::Update& update) {
    const auto averaged = [&](const Variable& average, const Tensor& x) {
      return average.value() * options.rho + square(x) * (1 - options.rho);
    };
    const Variable gradients = slot(update, "accumulated_grad");
    const Variable deltas = slot(update, "accumulated_delta_var");
    const Tensor gradient_power = averaged(gradients, update.gradient);
    const Tensor delta =
        sqrt(deltas.value() + options.epsilon) * update.gradient / sqrt(gradient_power + options.epsilon);
    const Tensor delta_power = averaged(deltas, delta);
    update.variable.assign(update.variable.value() - delta * options.learning_rate);
    gradients.assign(gradient_power);
    deltas.assign(delta_power);
  });
}

}  // namespace optimizers
}  // namespace lockstep
