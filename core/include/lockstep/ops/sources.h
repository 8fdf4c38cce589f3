// The ops that make a tensor from nothing.
#pragma once

#include "lockstep/array.h"
#include "lockstep/tensor.h"

namespace lockstep {

Tensor constant(Array value);
Tensor constant(double value, DType dtype = DType::float32);
Tensor full(const Shape& shape, double value, DType dtype = DType::float32);
/// The product of the dimensions as a scalar. B counts the rows of all ranks.
Tensor element_count(const Shape& shape, DType dtype);
/// 0, 1, ..., count - 1. With the batch size as the count, it numbers the rows of the global batch.
Tensor arange(Dim count, DType dtype = DType::int64);
/// start, start + step, ..., without `stop`.
Tensor arange(double start, double stop, double step = 1, DType dtype = DType::int64);

}  // namespace lockstep
