#pragma once

#include "lockstep/tensor.h"

namespace lockstep::detail::inline libcore {

/// The inverse of a square matrix's upper triangle. What lies below the diagonal is not read.
Tensor upper_inverse(const Tensor& matrix);

}  // namespace lockstep::detail::inline libcore
