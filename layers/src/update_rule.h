// What the built-in optimizers share. Each is only a formula: accumulation, clipping, schedules, weight decay
// and updates by rows happen around it.
#pragma once

#include <deque>
#include <string_view>

#include "lockstep/optimizers.h"

namespace lockstep::detail::inline liblayers {

/// One variable's update as a formula sees it. The formula replaces the weights and its slots with their new
/// values, element by element, and never learns whether they are whole or just some rows.
class VariableUpdate {
 public:
  /// `ids` are the rows that `gradient` is for; if it is empty, the gradient is for the whole variable.
  VariableUpdate(const Optimizer::Update& update, Tensor ids, Tensor gradient);

  const Tensor& gradient() const { return gradient_; }
  Tensor& weights() { return values_.front().updated; }
  Tensor& slot(std::string_view name, double initial_value = 0);
  /// A float64 scalar in the variable's type.
  Tensor scalar(const Tensor& exact) const;
  /// Keeps all old values in a step in which the scalar `condition` is false.
  void only_if(const Tensor& condition) { conditions_.push_back(condition); }
  void commit();

 private:
  struct Value {
    Variable variable;
    Tensor old, updated;
  };
  Tensor& track(const Variable& variable);

  Scope slots_;
  Tensor ids_, gradient_;
  Tensors conditions_;
  std::deque<Value> values_;  ///< the weights, then the slots; a deque, since formulas hold references
};

/// Two float64 scalars.
struct StepScalars {
  Tensor rate;
  Tensor updates;  ///< counts from 1
};

/// What a formula does to a row that no gradient reaches.
enum class UntouchedRows : std::uint8_t {
  move,       ///< so every step must go over the whole table
  stay,       ///< so skipping them saves time and changes nothing
  must_skip,  ///< it would forget their values, which is wrong for an embedding
};

struct UpdateRule {
  std::function<void(VariableUpdate&, const StepScalars&)> formula;
  UntouchedRows untouched_rows = UntouchedRows::move;
};

struct CommonOptimizerOptions {
  LearningRate learning_rate;
  double weight_decay, clipnorm, clipvalue, global_clipnorm;
  std::int64_t gradient_accumulation_steps;
  std::vector<std::string> exclude_from_weight_decay;

  static CommonOptimizerOptions of(const auto& all) {
    return {all.learning_rate,
            all.weight_decay,
            all.clipnorm,
            all.clipvalue,
            all.global_clipnorm,
            all.gradient_accumulation_steps,
            all.exclude_from_weight_decay};
  }
};

Optimizer optimizer_from_rule(const CommonOptimizerOptions& options, const UpdateRule& rule);

}  // namespace lockstep::detail::inline liblayers
