#include "lockstep/scope.h"

#include <map>

#include "lockstep/detail/ops/leaves.h"
#include "lockstep/detail/text.h"
#include "lockstep/detail/trace.h"
#include "lockstep/ops.h"

namespace lockstep {

using detail::cat;
using detail::reject;

const std::string& Variable::name() const { return state_->name; }
bool Variable::trainable() const { return state_->trainable; }
bool Variable::partitioned() const { return state_->partitioned; }
const std::string& Variable::device() const {
  return detail::Node::of(state_->versions.front()).origin.device;
}
Tensor Variable::value() const {
  const Tensor latest = state_->versions.back();
  const std::shared_ptr<const detail::Trace> trace = state_->trace.lock();
  return trace ? trace->filtered(*this, latest) : latest;
}
Tensor Variable::initial_value() const { return state_->initial; }

void Variable::assign(const Tensor& value) const {
  if (detail::type_of(value) != detail::type_of(state_->initial)) {
    reject("the variable '", name(), "' is ", detail::type_of(state_->initial), ", but was assigned ",
           detail::type_of(value));
  }
  state_->versions.push_back(detail::assignment(name(), std::ssize(state_->versions), value));
}

struct Scope::NameCounts : std::map<std::string, int> {};

Scope::Scope(std::shared_ptr<detail::Trace> trace)
    : trace_(std::move(trace)), name_counts_(std::make_shared<NameCounts>()) {}

Scope detail::Trace::forked(const Scope& scope) {
  Scope copy = scope;
  copy.trace_ = scope.trace_->fork();
  copy.name_counts_ = std::make_shared<Scope::NameCounts>(*scope.name_counts_);
  return copy;
}

std::string Scope::path_of(std::string_view name) const {
  if (name.empty() || name.starts_with('/') || name.ends_with('/')) {
    reject("'", name, "' cannot be a name in the scope '", path_, "'");
  }
  return path_.empty() ? std::string(name) : cat(path_, '/', name);
}

Scope Scope::in(std::string_view name) const { return in(name, reuse_); }
Scope Scope::in(std::string_view name, Reuse reuse) const {
  Scope child = *this;
  child.path_ = path_of(name);
  child.reuse_ = reuse;
  child.name_counts_ = std::make_shared<NameCounts>();
  return child;
}

Scope Scope::partitioned() const {
  Scope same = *this;
  same.partitioned_ = true;
  return same;
}

Scope Scope::on(std::string_view device) const {
  Scope same = *this;
  same.device_ = device;
  return same;
}

Scope Scope::in_unique(std::string_view base) const {
  const int count = (*name_counts_)[std::string(base)]++;
  return count == 0 ? in(base) : in(cat(base, '_', count));
}

Scope Scope::with_reuse(Reuse reuse) const {
  Scope same = *this;
  same.reuse_ = reuse;
  return same;
}

Scope Scope::frozen() const {
  Scope same = *this;
  same.frozen_ = true;
  return same;
}

Scope Scope::with_training(bool training) const {
  Scope same = *this;
  same.training_ = training;
  return same;
}

Scope Scope::root() const { return trace_->root(); }
Mode Scope::mode() const { return trace_->mode(); }
DType Scope::float_type() const { return trace_->float_type(); }
Tensor Scope::step() const { return reshape(slice(trace_->clock(), 0, 1, 1), {}); }

Variable Scope::variable(std::string_view name, const Shape& shape, const VariableOptions& options) const {
  return variable(name, shape, float_type(), options);
}

Variable Scope::variable(std::string_view name, const Shape& shape, DType dtype,
                         const VariableOptions& options) const {
  VariableOptions own = options;
  own.trainable = options.trainable && !frozen_;
  const detail::OriginGuard origin(detail::origin_in(*this));
  return trace_->variable(path_of(name), {dtype, shape}, own, reuse_, partitioned_ && !shape.empty());
}

std::vector<Variable> Scope::variables() const {
  const std::string prefix = path_.empty() ? "" : path_ + '/';
  std::vector<Variable> found;
  for (const Variable& variable : trace_->variables()) {
    if (variable.name().starts_with(prefix)) found.push_back(variable);
  }
  return found;
}

RandomKey Scope::random() const { return trace_->next_key(path_); }

}  // namespace lockstep
