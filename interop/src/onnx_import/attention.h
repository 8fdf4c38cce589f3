// Exporters write attention as two products around a softmax. Its steps are followed as they are traced, so
// that the second product can be our one op, which leaves the steps before it dead.
#pragma once

#include "onnx_import/call.h"

namespace lockstep::detail::inline libinterop::onnx_import {

/// `result` is what the node's own rule has made. Returns it with what is known of the attention that it is a
/// step of, or for the last step that attention.
Value with_attention(const Call& call, Value result);

}  // namespace lockstep::detail::inline libinterop::onnx_import
