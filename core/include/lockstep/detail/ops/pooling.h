#pragma once

#include "lockstep/detail/attributes.h"
#include "lockstep/detail/ops/window.h"

namespace lockstep::detail::inline libcore {

/// Max pooling and all its derivatives. Input 0 is the images; a window's peak is its first largest cell. The
/// op moves the values of input 1 between the peaks and the result pixels.
struct MaxPoolOp : Op {
  Window window;

  /// True for pooling (from peaks to result pixels). False for unpooling, which sums into the peaks.
  virtual bool pools() const = 0;

  Types infer(const Types& inputs) const override;
  Tensors gradient(const Backward& backward) const override;
  BatchRule batch_rule(const Node& /*node*/) const override { return BatchRule::rowwise; }
  void evaluate(const KernelArgs& args) const override;
};

/// Max pooling in any window, none of whose places may lie wholly in the padding.
Tensor max_pool(const Tensor& images, const Window& window);

}  // namespace lockstep::detail::inline libcore
