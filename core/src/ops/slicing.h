#pragma once

#include "lockstep/tensor.h"

namespace lockstep::detail::inline libcore {

/// a + b as one concatenation, if both come from pad() of adjacent parts. Otherwise empty.
Tensor sum_of_neighbours(const Tensor& a, const Tensor& b);

}  // namespace lockstep::detail::inline libcore
