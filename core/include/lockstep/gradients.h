#pragma once

#include "lockstep/tensor.h"

namespace lockstep {

/// The gradient of sum(y) with respect to each of `xs`; zeros where y does not depend on one.
/// The results are ordinary tensors, so they can be differentiated again.
Tensors gradients(const Tensor& y, const Tensors& xs);

}  // namespace lockstep
