#pragma once

#include <cstdint>

#include "lockstep/tensor.h"

namespace lockstep::detail::inline libcore {

/// Carries the cotangents of `ys` back to `xs`. A result is empty where no y depends on that x.
/// Nodes with a serial below `oldest` are not looked at.
Tensors pull_back(const Tensors& ys, const Tensors& cotangents, const Tensors& xs, std::uint64_t oldest = 0);

}  // namespace lockstep::detail::inline libcore
