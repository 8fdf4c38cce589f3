#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "lockstep/detail/graph.h"
#include "lockstep/scope.h"

namespace lockstep::detail::inline libcore {

/// The input that random ops and schedules read: int64 [seed, completed steps, index of the first example].
inline constexpr const char* kClockInput = "lockstep/clock";
Array clock_value(std::int64_t seed, std::int64_t step, std::int64_t first_example);

struct VariableState {
  std::string name;
  bool trainable = true;
  Regularizer regularizer;
  bool partitioned = false;
  bool pretrained = false;  ///< its first value came from a preset
  Tensor initial;
  Tensors versions;  ///< the stored value, then each assigned one
  std::weak_ptr<const Trace> trace;
};

struct LayerRecord {
  std::string path;
  std::string type;
  Shape output;
  std::int64_t trainable_parameters = 0;
  std::int64_t other_parameters = 0;
  Tensor value = {};  ///< the layer's output, if a stored graph has it
};

/// The origin of the nodes that are made for a layer with this scope.
Origin origin_in(const Scope& scope);

/// The statistics that one call of batch norm computed from a batch.
struct BatchStatistics {
  Variable moving_mean, moving_variance;
  Tensor count, mean, variance;
  bool is_ghost = false;  ///< the variance is the mean of those within the virtual batches
};

/// Whether `name` is `path` or lies below it. Everything is within the empty path.
bool is_within_scope(std::string_view name, std::string_view path);

/// A scope whose variables have moving averages.
struct AveragedScope {
  std::string path;
  double decay = 0;
  bool warm_up = false;

  std::string average_of(const std::string& variable) const {
    return (path.empty() ? "averaged/" : "averaged_") + variable;
  }
};

struct TracedSummary {
  Tensor value;
  bool is_histogram = false;
};

/// What a pretrained network needs of the data behind one of the graph's inputs.
struct InputNeeds {
  enum class Pixels : std::uint8_t {
    any,
    stated,  ///< the weights suit a range that only the user knows
    unit,    ///< 0 to 1
  };
  Pixels pixels = Pixels::any;
  std::string tokenizer = {};  ///< the definition of the one that text must go through, if any
};

/// The state that all scopes share during one call of a model function.
class Trace : public std::enable_shared_from_this<Trace> {
 public:
  /// Create a Trace with std::make_shared, because root() needs shared_from_this().
  explicit Trace(Mode mode, DType float_type = DType::float32);

  static Trace& of(const Scope& scope) { return *scope.trace_; }
  /// The value that with_training() has set; empty if the scope follows the mode.
  static std::optional<bool>& training_of(Scope& scope) { return scope.training_; }
  static bool& frozen_of(Scope& scope) { return scope.frozen_; }
  Scope root() { return Scope(shared_from_this()); }
  /// A copy of the trace so far, on which code can be tried without an effect on this one.
  std::shared_ptr<Trace> fork() const;
  /// The same scope in a fork of its trace.
  static Scope forked(const Scope& scope);

  Mode mode() const { return mode_; }
  DType float_type() const { return float_type_; }
  const Tensor& clock() const { return clock_; }

  void begin_phase(std::string name) { phase_ = std::move(name); }
  RandomKey next_key(const std::string& path);

  Variable variable(const std::string& name, const TensorType& type, const VariableOptions& options,
                    Reuse reuse, bool partitioned = false);
  const std::vector<Variable>& variables() const { return variables_; }
  const Tensors& versions(const Variable& variable) const { return states_.at(variable.name())->versions; }
  bool is_pretrained(const Variable& variable) const { return states_.at(variable.name())->pretrained; }
  std::vector<Update> updates() const;
  /// A graph that gives every variable its first value. It reads the clock alone.
  Graph initialization() const;

  /// While a preset is set, it gives new variables their first values in place of their initializers.
  using Preset = std::function<Tensor(const std::string& name, const TensorType& type)>;
  void set_preset(Preset preset) { preset_ = std::move(preset); }
  bool has_preset() const { return static_cast<bool>(preset_); }

  /// By the inputs' names.
  std::map<std::string, InputNeeds>& input_needs() { return input_needs_; }
  /// Says that the trace is made to learn those needs, which its inputs may not meet yet.
  void start_survey() { surveys_ = true; }
  bool surveys() const { return surveys_; }

  /// While a filter is set, Variable::value() returns the filter's result. Spectral norm uses one.
  using WeightFilter = std::function<Tensor(const Variable& variable, const Tensor& value)>;
  /// Returns the filter that was set before.
  WeightFilter set_weight_filter(WeightFilter filter) {
    return std::exchange(weight_filter_, std::move(filter));
  }
  Tensor filtered(const Variable& variable, const Tensor& value) const {
    return weight_filter_ ? weight_filter_(variable, value) : value;
  }

  /// What spectral norm has made of each value of a kernel.
  std::map<ValueId, Tensor>& normalized_kernels() { return normalized_kernels_; }

  /// Outside training, a variable that is made in one of these scopes reads its average.
  std::vector<AveragedScope>& averaged_scopes() { return averaged_scopes_; }
  /// The name under which the variable's value is read from the store.
  std::string stored_name(const std::string& variable) const;

  std::map<std::string, TracedSummary>& summaries() { return summaries_; }
  /// The gradients of the latest Optimizer::minimize(), by variable.
  std::map<std::string, Tensor>& latest_gradients() { return latest_gradients_; }

  /// Adds a scalar to the loss that trains the variables of `scope`.
  void add_penalty(const Scope& scope, const Tensor& penalty) {
    penalties_.emplace_back(scope.path(), penalty);
  }
  /// `loss` plus the penalties in `scope` and below it, those of the variables' regularizers among them.
  Tensor with_penalties(const Scope& scope, Tensor loss) const {
    return with_penalties(std::vector{scope.path()}, std::move(loss));
  }
  Tensor with_penalties(const std::vector<std::string>& paths, Tensor loss) const;
  /// The variables that are within any of the paths, in order of creation.
  std::vector<Variable> variables_within(const std::vector<std::string>& paths) const;

  /// The values that tensors have for a reference batch of virtual batch norm.
  std::map<ValueId, Tensor>& reference_values() { return reference_values_; }

  /// Makes batch norm use and report the batch's statistics wherever it would in training.
  void start_recalibration() { recalibrates_ = true; }
  bool recalibrates(const Scope& scope) const { return recalibrates_ && scope.training_.value_or(true); }
  std::vector<BatchStatistics>& batch_statistics() { return batch_statistics_; }

  /// A layer that is called again is listed once.
  void record_layer(const Scope& scope, std::string type, const Tensor& output);
  const std::vector<LayerRecord>& layers() const { return layers_; }

 private:
  Mode mode_;
  DType float_type_;
  Tensor clock_;
  std::string phase_;
  std::map<std::string, std::int64_t> key_counts_;
  std::map<std::string, std::shared_ptr<VariableState>> states_;
  std::vector<Variable> variables_;
  std::vector<LayerRecord> layers_;
  std::vector<std::pair<std::string, Tensor>> penalties_;
  Preset preset_;
  std::map<std::string, InputNeeds> input_needs_;
  bool surveys_ = false;
  std::map<ValueId, Tensor> reference_values_;
  bool recalibrates_ = false;
  std::vector<BatchStatistics> batch_statistics_;
  WeightFilter weight_filter_;
  std::map<ValueId, Tensor> normalized_kernels_;
  std::vector<AveragedScope> averaged_scopes_;
  std::map<std::string, TracedSummary> summaries_;
  std::map<std::string, Tensor> latest_gradients_;
};

}  // namespace lockstep::detail::inline libcore
