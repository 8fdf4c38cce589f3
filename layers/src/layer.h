#pragma once

#include "lockstep/detail/text.h"
#include "lockstep/detail/trace.h"
#include "lockstep/layers.h"

namespace lockstep::detail {

/// Runs `build` in the layer's own scope, so that its nodes, its errors and its row in `explain` carry its
/// name.
template <class Build>
Tensor layer(const Scope& parent, const std::string& type, const std::string& name, const Build& build) {
  const Scope scope = name.empty() ? parent.in_unique(type) : parent.in(name);
  const OriginGuard origin({.layer = scope.path()});
  Tensor result = located(cat("layer '", scope.path(), '\''), [&] { return build(scope); });
  Trace::of(scope).record_layer(scope, type, result);
  return result;
}

inline void require_positive(std::string_view argument, std::int64_t value) {
  if (value < 1) reject("expected ", argument, " of 1 or more, found ", value);
}

/// The last axis of an input that also has a batch axis.
inline Dim channels_of(const Tensor& x) {
  if (x.rank() < 2) reject("expected an input of [batch, ..., features], found ", x.shape());
  return x.dim(-1);
}

/// The end of a dense or convolution layer.
template <class Options>
Tensor add_bias_and_activate(const Scope& scope, const Tensor& x, const Options& options) {
  if (!options.use_bias) return options.activation(x);
  return options.activation(x + scope.variable("bias", {x.dim(-1)}, {options.bias_initializer}).value());
}

}  // namespace lockstep::detail
