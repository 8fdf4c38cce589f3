#include "execution/averages.h"

#include <algorithm>

#include "lockstep/detail/text.h"
#include "lockstep/ops.h"
#include "lockstep/weight_average.h"

namespace lockstep {
namespace detail::inline libtrain {
namespace {

// Moving statistics are averaged like the weights, or they would not fit them.
void update_average(const Scope& root, const AveragedScope& averaged, const Variable& variable) {
  const std::string name = averaged.average_of(variable.name());
  const Scope home = (variable.partitioned() ? root.partitioned() : root).on(variable.device());
  const OriginGuard origin({.layer = name.substr(0, name.find('/')), .device = variable.device()});
  const Tensor value = variable.value();
  const auto same_start = [&](const RandomKey&, const Shape&, DType) { return variable.initial_value(); };
  const Variable average = home.variable(name, value.shape(), value.dtype(), {same_start, false});
  const bool is_data = ('/' + variable.name()).find("/reference_batch") != std::string::npos;
  if (!is_floating(value.dtype()) || is_data) return average.assign(value);

  Operand share = 1 - averaged.decay;
  if (averaged.warm_up)
    share = cast(maximum(9 / (10 + cast(root.step(), DType::float64)), share), value.dtype());
  average.assign(average.value() + (value - average.value()) * share);
}

}  // namespace

void update_averages(Trace& trace, const std::vector<std::string>& optimizer_variables) {
  for (const AveragedScope& averaged : trace.averaged_scopes()) {
    const std::vector<Variable> variables = trace.variables_within({averaged.path});
    if (variables.empty()) reject("keep_average: the scope '", averaged.path, "' holds no variable");
    for (const Variable& variable : variables) {
      if (std::ranges::count(optimizer_variables, variable.name()) == 0)
        update_average(trace.root(), averaged, variable);
    }
  }
}

}  // namespace detail::inline libtrain

void keep_average(const Scope& scope, const AverageOptions& options) {
  if (!(options.decay >= 0 && options.decay < 1))
    detail::reject("keep_average: expected a decay in [0, 1), found ", options.decay);
  if (const std::vector<Variable> made = scope.variables(); !made.empty()) {
    detail::reject("keep_average: the variable '", made.front().name(),
                   "' exists already; call it before the scope's layers, in every mode");
  }
  std::vector<detail::AveragedScope>& averaged = detail::Trace::of(scope).averaged_scopes();
  for (const detail::AveragedScope& other : averaged) {
    if (detail::is_within_scope(scope.path(), other.path) ||
        detail::is_within_scope(other.path, scope.path())) {
      detail::reject("keep_average: the scopes '", other.path, "' and '", scope.path(),
                     "' overlap, but a variable has one average");
    }
  }
  averaged.push_back({scope.path(), options.decay, options.warm_up});
}

}  // namespace lockstep
