// The element-wise work that a product can do on its results while they are still in cache.
#pragma once

#include <functional>
#include <limits>
#include <vector>

#include "lockstep/detail/backend.h"

namespace lockstep::detail::inline libaccel {

/// min(leaky_relu(x, slope), ceiling). The default changes nothing.
struct Rectifier {
  float slope = 1;
  float ceiling = std::numeric_limits<float>::infinity();
};

/// result = min(leaky_relu(product + bias + addend, slope), ceiling), or any part of that.
struct Epilogue {
  Tensor bias;    ///< along the last axis
  Tensor addend;  ///< of the result's shape
  Rectifier rectifier;
  std::vector<NodePtr> nodes;  ///< in program order; none if the product is the result

  /// The nodes that read a tensor, with a null for any reader outside the region.
  using Readers = std::function<std::vector<NodePtr>(const Tensor&)>;
  /// Matches the longest epilogue among the nodes that are the only use of `product`.
  static Epilogue after(const Tensor& product, const Readers& readers);

  /// Gives the step of a product its nodes, its output, and the bias and addend as its last inputs. A
  /// product with several results has a step for each, and no epilogue.
  Step complete(Step step, const NodePtr& product, std::size_t result = 0) const;
};

}  // namespace lockstep::detail::inline libaccel
