#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "lockstep/random.h"
#include "lockstep/tensor.h"

namespace lockstep {

namespace detail::inline libcore {
class Trace;
struct VariableState;
}  // namespace detail::inline libcore

enum class Mode : std::uint8_t { train, eval, predict };

enum class Reuse : std::uint8_t {
  no,         ///< every variable must be new
  yes,        ///< every variable must exist
  automatic,  ///< a variable is made on first use and shared after that
};

/// Builds a variable's first value. The key depends on the variable's name alone.
using Initializer = std::function<Tensor(const RandomKey& key, const Shape& shape, DType dtype)>;

/// A scalar penalty on a variable's value.
using Regularizer = std::function<Tensor(const Tensor& value)>;

struct VariableOptions {
  Initializer initializer;  ///< zeros if empty
  bool trainable = true;
  Regularizer regularizer = {};  ///< if the variable is trainable, an estimator adds this to the loss
};

/// State that outlives a step and is checkpointed. Reads and assignments take effect in program order.
class Variable {
 public:
  explicit Variable(std::shared_ptr<detail::VariableState> state) : state_(std::move(state)) {}

  const std::string& name() const;
  bool trainable() const;
  bool partitioned() const;
  /// The device of the scope in which the variable was made.
  const std::string& device() const;
  /// The value after the assignments made so far.
  Tensor value() const;
  /// The value before the first step of training.
  Tensor initial_value() const;
  /// Gives the variable a new value. Gradients do not flow through an assignment.
  void assign(const Tensor& value) const;

 private:
  std::shared_ptr<detail::VariableState> state_;
};

/// A place in the model's tree of names. Scopes are values: pass them to the functions that build the model.
class Scope {
 public:
  /// Enters a child scope. Entering one again restarts its layer names, so the same code finds the same
  /// variables. Reuse is inherited.
  Scope in(std::string_view name) const;
  Scope in(std::string_view name, Reuse reuse) const;
  /// Enters a child scope with the first unused name of `base`, `base_1`, `base_2`, ...
  Scope in_unique(std::string_view base) const;
  Scope root() const;
  /// A copy of this scope with another rule of reuse.
  Scope with_reuse(Reuse reuse) const;
  /// A copy of this scope in which new variables are not trainable, and batch norm uses its moving
  /// statistics. Child scopes inherit the setting.
  Scope frozen() const;
  /// A copy of this scope whose layers behave as in training (or not) in every mode. Child scopes inherit it.
  Scope with_training(bool training) const;
  /// A copy of this scope that partitions the rows of new variables over the ranks, for embedding tables.
  /// Child scopes inherit the setting. Results do not change, and checkpoints hold whole variables.
  Scope partitioned() const;
  /// A copy of this scope whose layers and variables are on another device, such as "fpga:sim:1". Child
  /// scopes inherit the device. An op outside any layer runs on the device of its newest input.
  Scope on(std::string_view device) const;

  const std::string& path() const { return path_; }
  /// The device that on() has set; empty for the device of the run.
  const std::string& device() const { return device_; }
  Mode mode() const;
  bool training() const { return training_.value_or(mode() == Mode::train); }
  bool is_frozen() const { return frozen_; }
  /// The type that layers compute in, and in which a variable made without a dtype is read.
  DType float_type() const;
  /// The number of training steps completed before this one, as an int64 scalar; 0 outside training.
  Tensor step() const;

  Variable variable(std::string_view name, const Shape& shape, const VariableOptions& options = {}) const;
  Variable variable(std::string_view name, const Shape& shape, DType dtype,
                    const VariableOptions& options = {}) const;
  /// The variables made so far in this scope and below it, in order of creation.
  std::vector<Variable> variables() const;

  /// A key that no other call returns, made from the scope's path, the phase and a count of calls.
  RandomKey random() const;

 private:
  friend class detail::Trace;
  struct NameCounts;
  explicit Scope(std::shared_ptr<detail::Trace> trace);
  std::string path_of(std::string_view name) const;

  std::shared_ptr<detail::Trace> trace_;
  std::string path_;
  std::string device_;
  Reuse reuse_ = Reuse::no;
  std::optional<bool> training_;
  bool frozen_ = false;
  bool partitioned_ = false;
  std::shared_ptr<NameCounts> name_counts_;
};

}  // namespace lockstep
