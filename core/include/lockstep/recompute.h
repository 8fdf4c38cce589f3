#pragma once

#include <functional>

#include "lockstep/scope.h"

namespace lockstep {

/// Activation checkpointing. Returns `block(scope)`, but the backward pass recomputes the block's inner
/// activations instead of storing them. Results do not change: random draws repeat, and assignments happen
/// once. A nested block counts as part of the outer one.
Tensor recompute(const Scope& scope, const std::function<Tensor(const Scope&)>& block);
Tensors recompute(const Scope& scope, const std::function<Tensors(const Scope&)>& block);

}  // namespace lockstep
