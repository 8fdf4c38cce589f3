#pragma once

#include "lockstep/detail/trace.h"

namespace lockstep::detail::inline libtrain {

/// Rejects a trainable variable that the step would leave at its first value by mistake. It is no mistake if
/// the variable is pretrained, if the rest of its built-in layer is trained, or if the losses read it through
/// stop_gradient() alone.
void require_all_trained(const Trace& trace, const Tensors& losses);

}  // namespace lockstep::detail::inline libtrain
