#pragma once

#include "lockstep/detail/registries.h"

namespace lockstep::detail {

/// Builds one layer from settings that layer_schema() has checked and that have a `name`.
Tensor build_layer(const Scope& scope, const Setting& settings, const Tensors& inputs);

}  // namespace lockstep::detail
