#pragma once

#include "lockstep/detail/attributes.h"

namespace lockstep::detail::inline libcore {

/// The base of the ops that reduce over axes.
struct Reduction : Op {
  Axes axes;  ///< sorted
  bool keep_dims = false;

  virtual Combiner combiner() const = 0;
  Types infer(const Types& inputs) const override;
  BatchRule batch_rule(const Node& node) const override;
  double flops(const Node& node) const override;

 protected:
  /// Reshapes `result` so that it broadcasts against the input `x`.
  Tensor aligned(const Tensor& result, const Tensor& x) const;
};

}  // namespace lockstep::detail::inline libcore
