#pragma once

#include <functional>

#include "lockstep/scope.h"

namespace lockstep {

/// Returns `block(scope)`, but keeps none of the block's inner activations for the backward pass, which
/// computes them again. That saves memory and costs time, and changes no result: random draws repeat, and
/// assignments happen once. A block inside another counts as part of the outer one.
Tensor recompute(const Scope& scope, const std::function<Tensor(const Scope&)>& block);
Tensors recompute(const Scope& scope, const std::function<Tensors(const Scope&)>& block);

}  // namespace lockstep
