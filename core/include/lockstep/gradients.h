#pragma once

#include <functional>

#include "lockstep/tensor.h"

namespace lockstep {

/// The gradient of sum(y) with respect to each of `xs`; zeros where y does not depend on one.
/// The results are ordinary tensors, so they can be differentiated again.
Tensors gradients(const Tensor& y, const Tensors& xs);

/// Given the gradient with respect to a value, makes one for each input, of that input's shape and dtype.
using GradientRule = std::function<Tensors(const Tensor& gradient)>;
/// Returns `value`. Its gradient goes to `inputs` as `rule` says, and not into the ops that made the value.
/// `rule` is called at once, and may use any tensor. Second derivatives differentiate what it builds.
Tensor custom_gradient(const Tensor& value, const Tensors& inputs, const GradientRule& rule);

}  // namespace lockstep
