// Errors about an op's operands, which say where in the model the operands were made.
#pragma once

#include <string>
#include <string_view>

#include "lockstep/detail/text.h"
#include "lockstep/tensor.h"

namespace lockstep::detail::inline libcore {

/// The end of a message, with the nearest scope or input before each operand. It is empty inside a layer,
/// whose name starts the message.
std::string sources_text(const Tensors& operands);

template <class... Parts>
[[noreturn]] void reject_operands(std::string_view op, const Tensors& operands, const Parts&... parts) {
  reject(op, ": ", parts..., sources_text(operands));
}

/// Runs `check`, and locates any InputError from it. An op inside it would say its sources twice.
template <class Check>
auto check_operands(std::string_view op, const Tensors& operands, const Check& check) {
  try {
    return check();
  } catch (const InputError& error) {
    reject_operands(op, operands, error.what());
  }
}

/// resolve_axis() for an op's operand.
std::int64_t axis_in(std::string_view op, const Tensor& x, std::int64_t axis);

}  // namespace lockstep::detail::inline libcore
