// Shared code of the built-in optimizers. Each optimizer gives only an element-wise formula. This code adds
// gradient accumulation, clipping, schedules, weight decay and sparse updates.
#pragma once

#include <deque>
#include <string_view>

#include "lockstep/optimizers.h"

namespace lockstep::detail::inline liblayers {

/// One variable's update. A formula assigns new values to weights() and to its slots, element by element. The
/// same formula serves dense updates and sparse updates of some rows.
class VariableUpdate {
 public:
  /// `ids` are the rows that `gradient` is for; if it is empty, the gradient is for the whole variable.
  VariableUpdate(const Optimizer::Update& update, Tensor ids, Tensor gradient);

  const Variable& variable() const { return values_.front().variable; }
  const Tensor& gradient() const { return gradient_; }
  Tensor& weights() { return values_.front().updated; }
  Tensor& slot(std::string_view name, double initial_value = 0);
  /// Casts a float64 scalar to the variable's type.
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

/// The learning rate and the update count of one step, as float64 scalars.
struct StepScalars {
  Tensor rate;
  Tensor updates;  ///< counts from 1
};

/// What a formula does to a row that no gradient reaches.
enum class UntouchedRows : std::uint8_t {
  move,       ///< the row changes, so the update must be dense
  stay,       ///< the row stays the same, so a sparse update gives the same result
  must_skip,  ///< the formula would erase the row, so an embedding needs a sparse update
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

/// Whether the variable's name has one of `parts` between its slashes.
bool has_path_part(const Variable& variable, const std::vector<std::string>& parts);

struct AdamConstants {
  double beta_1, beta_2, epsilon;
  bool amsgrad = false;
};
void adam_formula(const AdamConstants& constants, VariableUpdate& update, const StepScalars& scalars);

Optimizer optimizer_from_rule(const CommonOptimizerOptions& options, const UpdateRule& rule);

}  // namespace lockstep::detail::inline liblayers
