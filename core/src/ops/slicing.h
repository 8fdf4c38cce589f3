#pragma once

#include "lockstep/tensor.h"

namespace lockstep::detail::inline libcore {

/// a + b as one concatenation, if both come from pad() of adjacent parts. Otherwise empty.
Tensor concat_adjacent_pads(const Tensor& a, const Tensor& b);

}  // namespace lockstep::detail::inline libcore
