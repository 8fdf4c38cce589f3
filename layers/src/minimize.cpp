#include <algorithm>
#include <iterator>

#include "lockstep/detail/autodiff.h"
#include "lockstep/detail/text.h"
#include "lockstep/detail/trace.h"
#include "lockstep/ops.h"
#include "lockstep/optimizers.h"

namespace lockstep {
namespace {

using detail::reject;

/// The loss may have read a variable before an assignment to it, or after, or both; every reading counts.
Tensors variable_gradients(const detail::Trace& trace, const Tensor& loss,
                           const std::vector<Variable>& variables) {
  Tensors versions;
  for (const Variable& variable : variables)
    std::ranges::copy(trace.versions(variable), std::back_inserter(versions));
  const Tensors terms = detail::backpropagate({loss}, {constant(1, loss.dtype())}, versions);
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

}  // namespace

Optimizer::Optimizer(Rule rule) {
  if (!rule) return;
  rule_ = [rule = std::move(rule)](const std::vector<Update>& updates) {
    for (const Update& update : updates) {
      const detail::OriginGuard origin(detail::origin_in(update.slots));
      rule(update);
    }
  };
}

Optimizer Optimizer::jointly(JointRule rule, std::optional<LearningRate::End> schedule_end) {
  Optimizer optimizer;
  optimizer.rule_ = std::move(rule);
  optimizer.schedule_end_ = std::move(schedule_end);
  return optimizer;
}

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
  detail::Trace& trace = detail::Trace::of(scope);
  const Tensors gradients = variable_gradients(trace, loss, trainable);
  trace.latest_gradients().clear();

  const detail::OriginGuard origin({.layer = scope.path()});
  const Variable iterations = scope.variable("iterations", {}, DType::int64, {.trainable = false});
  iterations.assign(iterations.value() + 1);
  const Tensor iteration = cast(iterations.value(), DType::float64);
  std::vector<Update> updates;
  for (std::size_t index = 0; index < trainable.size(); ++index) {
    if (!gradients[index]) continue;
    const Variable& variable = trainable[index];
    trace.latest_gradients()[variable.name()] = gradients[index];
    const Scope slots = scope.in(variable.name()).on(variable.device());
    updates.push_back(
        {variable, gradients[index], iteration, variable.partitioned() ? slots.partitioned() : slots});
  }
  if (trainable.empty()) reject("there is nothing to train: the model has no weights, or all are frozen");
  if (updates.empty()) {
    reject("the loss depends on none of the ", trainable.size(), " trainable variables given to '",
           scope.path(), "'");
  }
  rule_(updates);
}

}  // namespace lockstep
