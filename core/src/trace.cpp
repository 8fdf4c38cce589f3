#include "lockstep/detail/trace.h"

#include <algorithm>

#include "lockstep/detail/ops/leaves.h"
#include "lockstep/detail/ops/random.h"
#include "lockstep/detail/text.h"
#include "lockstep/detail/threefry.h"
#include "lockstep/ops.h"

namespace lockstep::detail::inline libcore {
namespace {

bool is_within_any(std::string_view name, const std::vector<std::string>& paths) {
  return std::ranges::any_of(paths, [&](const std::string& path) { return is_within_scope(name, path); });
}

}  // namespace

Array clock_value(std::int64_t seed, std::int64_t step, std::int64_t first_example) {
  return {{3}, std::vector{seed, step, first_example}};
}

Origin origin_in(const Scope& scope) {
  return {
      .layer = scope.path(), .device = scope.device(), .recomputed_block = current_origin().recomputed_block};
}

bool is_within_scope(std::string_view name, std::string_view path) {
  return path.empty() || name == path || (name.starts_with(path) && name[path.size()] == '/');
}

Trace::Trace(Mode mode, DType float_type)
    : mode_(mode), float_type_(float_type), clock_(input(kClockInput, {DType::int64, {3}})) {}

std::shared_ptr<Trace> Trace::fork() const {
  const auto copy = std::make_shared<Trace>(*this);
  for (Variable& variable : copy->variables_) {
    std::shared_ptr<VariableState>& state = copy->states_.at(variable.name());
    state = std::make_shared<VariableState>(*state);
    state->trace = copy;
    variable = Variable(state);
  }
  return copy;
}

RandomKey Trace::next_key(const std::string& path) {
  const std::string place = cat(phase_, ':', path);
  return RandomStream{clock_, stream_key(cat(place, '#', key_counts_[place]++))}.key();
}

Variable Trace::variable(const std::string& name, const TensorType& type, const VariableOptions& options,
                         Reuse reuse, bool partitioned) {
  if (const auto found = states_.find(name); found != states_.end()) {
    if (reuse == Reuse::no) {
      reject("the variable '", name, "' already exists; enter its scope with Reuse::yes to share it");
    }
    const TensorType& existing = type_of(found->second->initial);
    if (existing != type) reject("the variable '", name, "' is ", existing, ", but is reused as ", type);
    return Variable(found->second);
  }
  if (reuse == Reuse::yes) {
    reject("the variable '", name,
           "' does not exist, but its scope has Reuse::yes; to share a layer, make each ",
           "call in a new scope.in() of the same name");
  }
  if (batch_axis(type.shape)) reject("the variable '", name, "' cannot have the batch size in ", type.shape);

  const Tensor initial =
      preset_ ? preset_(name, type)
      : options.initializer
          ? options.initializer(RandomStream{clock_, stream_key(name)}.key(), type.shape, type.dtype)
          : full(type.shape, 0, type.dtype);
  if (type_of(initial) != type) {
    reject("the variable '", name, "' is ", type, ", but its initializer gave ", type_of(initial));
  }
  const auto state = std::make_shared<VariableState>(
      VariableState{.name = name,
                    .trainable = options.trainable,
                    .regularizer = options.regularizer,
                    .partitioned = partitioned,
                    .pretrained = has_preset(),
                    .initial = initial,
                    .versions = {stored_value(stored_name(name), type, partitioned)},
                    .trace = weak_from_this()});
  states_.emplace(name, state);
  return variables_.emplace_back(state);
}

std::string Trace::stored_name(const std::string& variable) const {
  if (mode_ == Mode::train) return variable;
  for (const AveragedScope& scope : averaged_scopes_) {
    if (is_within_scope(variable, scope.path)) return scope.average_of(variable);
  }
  return variable;
}

std::vector<Variable> Trace::variables_within(const std::vector<std::string>& paths) const {
  std::vector<Variable> found = variables_;
  std::erase_if(found, [&](const Variable& variable) { return !is_within_any(variable.name(), paths); });
  return found;
}

std::vector<Update> Trace::updates() const {
  std::vector<Update> updates;
  for (const auto& [name, state] : states_) {
    if (state->versions.size() > 1) updates.push_back({name, state->versions.back()});
  }
  return updates;
}

Graph Trace::initialization() const {
  std::vector<Update> updates;
  for (const auto& [name, state] : states_) {
    for (const NodePtr& node : ancestors({state->initial})) {
      if (node->op->kind() == OpKind::leaf && !node->op_as<Constant>() && node.get() != &Node::of(clock_)) {
        reject("the initializer of '", name, "' reads an input or a variable; use Variable::initial_value()");
      }
    }
    updates.push_back({name, state->initial});
  }
  return Graph({}, std::move(updates));
}

Tensor Trace::with_penalties(const std::vector<std::string>& paths, Tensor loss) const {
  const auto add = [&](const std::string& source, const Tensor& penalty) {
    if (penalty.rank() != 0)
      reject("the penalty on '", source, "' must be a scalar, but is ", penalty.shape());
    loss = loss + cast(penalty, loss.dtype());
  };
  for (const Variable& variable : variables_within(paths)) {
    const Regularizer& regularizer = states_.at(variable.name())->regularizer;
    if (regularizer && variable.trainable()) add(variable.name(), regularizer(variable.value()));
  }
  for (const auto& [path, penalty] : penalties_) {
    if (is_within_any(path, paths)) add(path, penalty);
  }
  return loss;
}

void Trace::record_layer(const Scope& scope, std::string type, const Tensor& output) {
  if (std::ranges::find(layers_, scope.path(), &LayerRecord::path) != layers_.end()) return;
  LayerRecord record{
      .path = scope.path(), .type = std::move(type), .output = output.shape(), .value = output};
  // A layer inside this one has been listed already, with its own parameters.
  std::vector<std::string> inner;
  for (const LayerRecord& layer : layers_) {
    if (layer.path.starts_with(scope.path() + '/')) inner.push_back(layer.path + '/');
  }
  for (const Variable& variable : scope.variables()) {
    if (std::ranges::any_of(inner,
                            [&](const std::string& path) { return variable.name().starts_with(path); }))
      continue;
    (variable.trainable() ? record.trainable_parameters : record.other_parameters) +=
        element_count(dims_of(variable.value().shape()));
  }
  layers_.push_back(std::move(record));
}

}  // namespace lockstep::detail::inline libcore
