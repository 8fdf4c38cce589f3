#pragma once

#include <cstdint>

#include "lockstep/tensor.h"

namespace lockstep::detail::inline libcore {

/// Backpropagates the cotangents of `ys` to `xs` (a vector-Jacobian product). A result is empty if no y
/// depends on that x. Nodes with a serial below `oldest` are skipped.
Tensors backpropagate(const Tensors& ys, const Tensors& cotangents, const Tensors& xs,
                      std::uint64_t oldest = 0);

}  // namespace lockstep::detail::inline libcore
