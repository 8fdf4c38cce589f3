#pragma once

#include "lockstep/detail/attributes.h"
#include "lockstep/plugin_abi.h"

namespace lockstep::detail::inline libaccel {

/// A library's op, or its gradient, as an op of the graph. Attributes may be given as text.
OpPtr make_plugin_op(const LockstepOp& definition, const Attributes& attributes);

}  // namespace lockstep::detail::inline libaccel
