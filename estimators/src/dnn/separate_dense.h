#pragma once

#include "lockstep/scope.h"

namespace lockstep::detail::inline libestimators {

/// From [batch, parts, width] to [batch, parts, units], by a dense layer for each part.
Tensor separate_dense(const Scope& scope, const Tensor& x, std::int64_t units, bool use_bias);

}  // namespace lockstep::detail::inline libestimators
