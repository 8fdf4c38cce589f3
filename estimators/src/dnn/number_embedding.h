#pragma once

#include "lockstep/dnn_estimator.h"

namespace lockstep::detail::inline libestimators {

/// [batch, numbers * dimension]: a vector for each number of the columns that have quantiles, in the order of
/// their names. Empty if there is no such column.
Tensor embed_numbers(const Scope& scope, const Features& features, const NumberEmbedding& options);

}  // namespace lockstep::detail::inline libestimators
