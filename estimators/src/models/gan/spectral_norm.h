#pragma once

#include <functional>
#include <map>

#include "lockstep/detail/node.h"
#include "lockstep/scope.h"

namespace lockstep::detail {

/// Divides kernels by their largest singular values (Miyato et al. 2018). Each new value of a kernel costs
/// one round of power iteration, however often a network is called with it.
class SpectralNorm {
 public:
  /// Runs `network`, whose layers then compute with normalised kernels.
  Tensor around(const Scope& scope, const std::function<Tensor()>& network);

 private:
  std::map<ValueId, Tensor> normalized_;
};

}  // namespace lockstep::detail
