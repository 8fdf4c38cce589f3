#pragma once

#include "lockstep/detail/text.h"
#include "lockstep/detail/trace.h"
#include "lockstep/ops.h"

namespace lockstep::detail::inline liblayers {

/// Runs `build` in the layer's own scope, so that its nodes, its errors and its row in `explain` carry its
/// name. `build` gives a tensor, or a struct with an `output`.
template <class Build>
auto layer(const Scope& parent, const std::string& type, const std::string& name, const Build& build) {
  const Scope scope = name.empty() ? parent.in_unique(type) : parent.in(name);
  const OriginGuard origin(origin_in(scope));
  auto result = located(cat("layer '", scope.path(), '\''), [&] { return build(scope); });
  if constexpr (std::is_same_v<decltype(result), Tensor>) {
    Trace::of(scope).record_layer(scope, type, result);
  } else {
    Trace::of(scope).record_layer(scope, type, result.output);
  }
  return result;
}

void require_positive(std::string_view argument, std::int64_t value);
/// Rejects an input of another rank. `axes` describes it for the message: "[batch, time, features]".
void require_rank(const Tensor& x, std::int64_t rank, std::string_view axes);
/// The last axis of an input that also has a batch axis.
Dim channels_of(const Tensor& x);

Tensor weight(const Scope& scope, std::string_view name, const Shape& shape, const Initializer& initializer,
              const Regularizer& regularizer);

/// The product of the last axis of `x` and a matrix.
Tensor project(const Tensor& x, const Tensor& matrix);
/// Applies dropout in training only. Elements along `shared_axes` are kept or dropped together.
Tensor training_dropout(const Scope& scope, const Tensor& x, double rate, const Axes& shared_axes = {});
/// A mask of the first axes of `x`, as bools that broadcast against it.
Tensor aligned_mask(const Tensor& mask, const Tensor& x);
/// The logical AND of two masks. An empty mask counts as all true.
Tensor intersect_masks(const Tensor& mask, const Tensor& other);
/// The inputs of a merging layer, each with as many axes as the one that has most.
Tensors expand_to_same_rank(Tensors inputs);

/// A sequence as an image of one row, and back.
Tensor as_image(const Tensor& sequence);
Tensor as_sequence(const Tensor& image);

template <class Options>
Tensor add_bias_and_activate(const Scope& scope, const Tensor& x, const Options& options) {
  if (!options.use_bias) return options.activation(x);
  return options.activation(
      x + weight(scope, "bias", {x.dim(-1)}, options.bias_initializer, options.bias_regularizer));
}

}  // namespace lockstep::detail::inline liblayers
