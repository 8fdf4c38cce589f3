#pragma once

#include "lockstep/layers/merging.h"

namespace lockstep::detail::inline liblayers {

/// The inputs of a merging layer, each with as many axes as the one that has most.
Tensors expand_to_same_rank(Tensors inputs);

}  // namespace lockstep::detail::inline liblayers
