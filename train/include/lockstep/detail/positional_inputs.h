// From the columns of a data set to the inputs of a model of layers.
#pragma once

#include "lockstep/detail/import.h"
#include "lockstep/features.h"

namespace lockstep::detail::inline libtrain {

/// The columns in order. Those of a table stand side by side, as [batch, columns], where there is one place.
Tensors positional_inputs(const Scope& scope, const Features& columns, std::size_t places);

/// Features go by name if they have the names of the model's inputs, and else in order.
Tensors imported_inputs(const Scope& scope, const Import& model, const Features& features);

}  // namespace lockstep::detail::inline libtrain
