// Computing a tensor at once, outside any model.
#pragma once

#include <vector>

#include "lockstep/array.h"
#include "lockstep/tensor.h"

namespace lockstep {

/// The value of a tensor that is made from constants and random_key() alone. Each call compiles and runs what
/// the tensor needs, on the CPU of this process.
Array evaluate(const Tensor& tensor);
std::vector<Array> evaluate(const Tensors& tensors);

}  // namespace lockstep
