#pragma once

#include <functional>
#include <map>
#include <string>

#include "lockstep/detail/node.h"
#include "lockstep/scope.h"

namespace lockstep::detail::inline libestimators {

/// Divides kernels by their largest singular values (Miyato et al. 2018). Each new value of a kernel costs
/// one round of power iteration, however often a network is called with it.
class SpectralNorm {
 public:
  using Network = std::function<Tensor(const Scope& root)>;

  /// Runs the network called `name`, which then reads normalised kernels. Throws if none of them trains.
  Tensor around(const Scope& root, const std::string& name, const Network& network);

 private:
  /// The variables that are kernels, each with its number of columns as a matrix.
  using Kernels = std::map<std::string, Dim>;
  static Kernels kernels_of(const Scope& root, const std::string& name, const Network& network);

  std::map<std::string, Kernels> kernels_;  ///< by network
  std::map<ValueId, Tensor> normalized_;
};

}  // namespace lockstep::detail::inline libestimators
