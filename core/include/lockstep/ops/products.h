#pragma once

#include <string_view>

#include "lockstep/tensor.h"

namespace lockstep {

/// The matrix product over the last two axes. As in NumPy, the leading axes broadcast, and a vector counts as
/// a row on the left or as a column on the right.
Tensor matmul(const Tensor& a, const Tensor& b, bool transpose_a = false, bool transpose_b = false);

/// A sum of products in NumPy's notation, such as "bqd,bkd->bqk". Operands are joined from left to right.
Tensor einsum(std::string_view equation, const Tensors& operands);

}  // namespace lockstep
