#pragma once

#include <functional>

#include "lockstep/scope.h"

namespace lockstep {

/// Returns `network(scope)`, in which every kernel of `scope` is divided by its largest singular value
/// (Miyato et al. 2018). A kernel is a variable that a matrix product or a convolution multiplies by. Each
/// new value of a kernel costs one round of power iteration, however often the network is called with it.
///
/// `network` is called twice, first on a copy of the scope to find the kernels. So it must make its layers in
/// the scope that it is given. Throws in training if none of the kernels is trainable.
Tensor spectral_norm(const Scope& scope, const std::function<Tensor(const Scope&)>& network);
Tensors spectral_norm(const Scope& scope, const std::function<Tensors(const Scope&)>& network);

}  // namespace lockstep
