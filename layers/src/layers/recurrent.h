#pragma once

#include "lockstep/layers/recurrent.h"

namespace lockstep::detail::inline liblayers {

struct Direction {
  layers::RecurrentLayer layer;
  layers::RecurrentOptions options;
};

struct BidirectionalOutputs {
  Tensor output;           ///< the forward layer's output
  Tensor backward_output;  ///< in the same time order as `output`
  Tensors state;
};

/// The mask and the initial state of both directions are those in the forward one's options.
BidirectionalOutputs run_bidirectional(const Scope& scope, const Tensor& x, Direction forward,
                                       Direction backward);
Tensor merge_directions(const BidirectionalOutputs& both, layers::MergeMode mode);

}  // namespace lockstep::detail::inline liblayers
