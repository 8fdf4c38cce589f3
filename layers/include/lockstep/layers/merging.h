#pragma once

#include "lockstep/tensor.h"

namespace lockstep::layers {

// Merging layers combine any number of inputs element-wise. As in Keras, an input with fewer axes gains them
// after the batch axis, and sizes of 1 broadcast. To subtract or concatenate, use `-` and concat().

Tensor add(const Tensors& inputs);
Tensor multiply(const Tensors& inputs);
Tensor average(const Tensors& inputs);
Tensor maximum_of(const Tensors& inputs);
Tensor minimum_of(const Tensors& inputs);

}  // namespace lockstep::layers
