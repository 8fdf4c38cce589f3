#pragma once

#include "lockstep/detail/attributes.h"

namespace lockstep::detail::inline libcore {

/// The ops that fold some axes away.
struct Reduction : Op {
  Axes axes;  ///< sorted
  bool keep_dims = false;

  virtual Combiner combiner() const = 0;
  Types infer(const Types& inputs) const override;
  BatchRule batch_rule(const Node& node) const override;
  double flops(const Node& node) const override;

 protected:
  /// A result, shaped to broadcast against the input `x`.
  Tensor aligned(const Tensor& result, const Tensor& x) const;
};

}  // namespace lockstep::detail::inline libcore
