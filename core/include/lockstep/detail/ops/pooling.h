#pragma once

#include "lockstep/detail/attributes.h"
#include "lockstep/detail/ops/window.h"

namespace lockstep::detail::inline libcore {

/// Max pooling and all its derivatives. The first input is images, and the first largest cell of each window
/// in them is its peak. The second input's values move between the peaks and the windows' result pixels.
struct PeakRouting : Op {
  Window window;

  /// Whether values go from the peaks to the result pixels, or are added up the other way.
  virtual bool pools() const = 0;

  Types infer(const Types& inputs) const override;
  Tensors gradient(const Backward& backward) const override;
  BatchRule batch_rule(const Node& /*node*/) const override { return BatchRule::rowwise; }
  void evaluate(const KernelArgs& args) const override;
};

}  // namespace lockstep::detail::inline libcore
