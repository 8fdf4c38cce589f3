#pragma once

#include "cuda/steps/step_builder.h"
#include "fusion/fuser.h"

namespace lockstep::detail::inline libaccel::cuda {

/// Whether cuDNN has fused kernels for this attention, or its gradient. They take only bfloat16, and neither
/// our masks nor our dropout.
bool fuses_attention(const Node& node, Device& device);

/// Writes the steps of a region's attention. A gradient takes what its forward pass has left.
class AttentionWriter {
 public:
  void write(StepBuilder& step, const StoredProduct& stored);

 private:
  struct Forward {
    Tensor result, log_sums;
  };
  std::map<std::pair<std::vector<ValueId>, AttentionProblem>, Forward> forward_;
};

}  // namespace lockstep::detail::inline libaccel::cuda
