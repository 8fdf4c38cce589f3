#include "update_rule.h"

#include <algorithm>

#include "arguments.h"
#include "lockstep/detail/node.h"
#include "lockstep/detail/ops/rows.h"
#include "lockstep/initializers.h"
#include "lockstep/ops.h"

namespace lockstep::detail::inline liblayers {
namespace {

using Update = Optimizer::Update;

Origin origin_of(const Update& update) {
  return {.layer = update.slots.path(), .device = update.slots.device()};
}

/// A table with at most this many elements gets a dense update, since its gradient can share an all-reduce.
constexpr std::int64_t kSmallTable = 1 << 15;

void check(const CommonOptimizerOptions& options) {
  require_not_negative("optimizer", "a weight_decay", options.weight_decay);
  require_not_negative("optimizer", "a clipnorm", options.clipnorm);
  require_not_negative("optimizer", "a clipvalue", options.clipvalue);
  require_not_negative("optimizer", "a global_clipnorm", options.global_clipnorm);
  require_positive("optimizer", "gradient_accumulation_steps",
                   static_cast<double>(options.gradient_accumulation_steps));
  const auto limits = {options.clipnorm, options.clipvalue, options.global_clipnorm};
  if (std::ranges::count(limits, 0.0) < 2)
    reject("expected one of clipnorm, clipvalue and global_clipnorm at most");
}

bool decays(const CommonOptimizerOptions& options, const Variable& variable) {
  return options.weight_decay > 0 && !has_path_part(variable, options.exclude_from_weight_decay);
}

bool may_update_sparsely(const CommonOptimizerOptions& options, UntouchedRows untouched_rows,
                         const Variable& variable) {
  if (untouched_rows == UntouchedRows::move || options.gradient_accumulation_steps > 1 ||
      decays(options, variable))
    return false;
  return untouched_rows == UntouchedRows::must_skip || variable.partitioned() ||
         element_count(dims_of(variable.value().shape())) > kSmallTable;
}

Tensor squared_norm(const Tensor& x) { return cast(sum(square(x)), DType::float64); }

Tensor clip_by_norm(const Tensor& x, const Tensor& squared_norm, double limit) {
  return x * cast(limit / maximum(sqrt(squared_norm), limit), x.dtype());
}

void clip(const CommonOptimizerOptions& options, std::vector<Rows>& gradients) {
  Tensor all_squares;
  if (options.global_clipnorm > 0) {
    all_squares = constant(0, DType::float64);
    for (const Rows& gradient : gradients) all_squares = all_squares + squared_norm(gradient.values);
  }
  for (auto& [ids, values] : gradients) {
    if (options.global_clipnorm > 0) values = clip_by_norm(values, all_squares, options.global_clipnorm);
    if (options.clipnorm > 0) values = clip_by_norm(values, squared_norm(values), options.clipnorm);
    if (options.clipvalue > 0) values = minimum(maximum(values, -options.clipvalue), options.clipvalue);
  }
}

void update_all(const CommonOptimizerOptions& options, const UpdateRule& rule,
                const std::vector<Update>& updates) {
  const Tensor& step = updates.front().iteration;
  const auto period = static_cast<double>(options.gradient_accumulation_steps);
  // A schedule counts the job's steps, since an optimizer may make several updates in each.
  const Tensor job_step = cast(updates.front().slots.step(), DType::float64);
  StepScalars scalars{.rate = options.learning_rate(job_step), .updates = step};
  Tensor due;
  if (period > 1) {
    scalars.updates = cast(cast((step - 1) / period, DType::int64) + 1, DType::float64);
    due = equal(scalars.updates * period, step);
  }

  std::vector<Rows> gradients;
  std::vector<std::pair<Variable, Tensor>> accumulators;
  for (const Update& update : updates) {
    const OriginGuard origin(origin_of(update));
    Rows whole{.values = update.gradient};
    if (due) {
      const Variable sum = update.slots.variable("gradient_accumulator", update.gradient.shape(),
                                                 update.gradient.dtype(), {.trainable = false});
      const Tensor total = sum.value() + update.gradient;
      accumulators.emplace_back(sum, select(due, 0, total));
      whole.values = total / period;
    }
    const bool is_sparse = may_update_sparsely(options, rule.untouched_rows, update.variable);
    gradients.push_back(is_sparse ? rows_of_gradient(update.gradient).value_or(whole) : whole);
  }
  clip(options, gradients);

  for (std::size_t index = 0; index < updates.size(); ++index) {
    const OriginGuard origin(origin_of(updates[index]));
    VariableUpdate update(updates[index], gradients[index].ids, gradients[index].values);
    if (due) update.only_if(due);
    if (decays(options, updates[index].variable)) {
      Tensor& weights = update.weights();
      weights = weights - weights * update.scalar(scalars.rate * options.weight_decay);
    }
    rule.formula(update, scalars);
    update.commit();
  }
  // The accumulators are assigned last, since an assignment ends a fused pass.
  for (const auto& [sum, value] : accumulators) sum.assign(value);
}

}  // namespace

VariableUpdate::VariableUpdate(const Update& update, Tensor ids, Tensor gradient)
    : slots_(update.slots), ids_(std::move(ids)), gradient_(std::move(gradient)) {
  track(update.variable);
}

Tensor& VariableUpdate::track(const Variable& variable) {
  const Tensor value = ids_ ? read_rows(variable.value(), ids_) : variable.value();
  values_.push_back({variable, value, value});
  return values_.back().updated;
}

Tensor& VariableUpdate::slot(std::string_view name, double initial_value) {
  const TensorType type = type_of(values_.front().variable.value());
  return track(slots_.variable(name, type.shape, type.dtype,
                               {.initializer = initializers::constant(initial_value), .trainable = false}));
}

Tensor VariableUpdate::scalar(const Tensor& exact) const { return cast(exact, gradient_.dtype()); }

// All new values come before any assignment, so that they fuse into one pass.
void VariableUpdate::commit() {
  for (const Tensor& condition : conditions_) {
    for (Value& value : values_) value.updated = select(condition, value.updated, value.old);
  }
  for (const auto& [variable, old, updated] : values_) {
    variable.assign(ids_ ? write_rows(variable.value(), {ids_, updated}) : updated);
  }
}

bool has_path_part(const Variable& variable, const std::vector<std::string>& parts) {
  const std::string path = cat('/', variable.name(), '/');
  return std::ranges::any_of(
      parts, [&](const std::string& part) { return path.find(cat('/', part, '/')) != std::string::npos; });
}

Optimizer optimizer_from_rule(const CommonOptimizerOptions& options, const UpdateRule& rule) {
  check(options);
  return Optimizer::jointly(
      [options, rule](const std::vector<Update>& updates) { update_all(options, rule, updates); },
      options.learning_rate.end());
}

}  // namespace lockstep::detail::inline liblayers
