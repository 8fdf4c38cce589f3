#pragma once

#include <variant>

#include "lockstep/ops.h"

namespace lockstep::python {

using TensorOrNumber = std::variant<Tensor, double>;

inline Operand operand(const TensorOrNumber& given) {
  return std::visit([](const auto& value) { return Operand(value); }, given);
}

using BinaryOp = Tensor (*)(const Operand&, const Operand&);

inline auto on_operands(BinaryOp op) {
  return [op](const TensorOrNumber& a, const TensorOrNumber& b) { return op(operand(a), operand(b)); };
}

}  // namespace lockstep::python
