#pragma once

#include "cpu/lowering.h"
#include "cpu/winograd/blocks.h"

namespace lockstep::detail::inline libaccel::cpu::winograd {

/// Returns false, and adds no step, unless this is faster than a direct convolution.
bool lower_kernel_gradient(const NodePtr& node, const Blocks& blocks, Lowering& lowering);

}  // namespace lockstep::detail::inline libaccel::cpu::winograd
