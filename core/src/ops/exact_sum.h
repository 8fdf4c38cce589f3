// A sum of all elements that is the same in any order, since it is not rounded until the end. So it does not
// matter how the ranks have shared out a gradient whose norm they need.
#pragma once

#include "lockstep/detail/node.h"

namespace lockstep::detail::inline libcore {

/// The sum of floating-point `x`, as the int64 digits of a fixed-point number. Such digits can be added.
Tensor exact_sum(const Tensor& x);
bool is_exact_sum(const Node& node);

/// The digits of a sum of this type's elements, as a number of that type and shape.
Tensor rounded_sum(const Tensor& digits, const TensorType& type);

}  // namespace lockstep::detail::inline libcore
