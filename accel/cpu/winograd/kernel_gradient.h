#pragma once

#include "cpu/lowering.h"
#include "cpu/winograd/blocks.h"
#include "fusion/fuser.h"

namespace lockstep::detail::inline libaccel::cpu::winograd {

bool suits_kernel_gradient(const Node& node, const Blocks& blocks);
void lower_kernel_gradient(const StoredProduct& stored, const Blocks& blocks, Lowering& lowering);

}  // namespace lockstep::detail::inline libaccel::cpu::winograd
