#pragma once

#include <variant>

#include "lockstep/ops.h"

namespace lockstep::python {

using TensorOrNumber = std::variant<Tensor, std::int64_t, double>;

inline Operand operand(const TensorOrNumber& given) {
  if (const auto* tensor = std::get_if<Tensor>(&given)) return *tensor;
  if (const auto* real = std::get_if<double>(&given)) return *real;
  // An Operand holds a double, which would round a larger integer.
  constexpr std::int64_t kExact = std::int64_t{1} << 53;
  const auto integer = std::get<std::int64_t>(given);
  if (integer < -kExact || integer > kExact) return constant(Array({}, std::vector{integer}));
  return static_cast<double>(integer);
}

using BinaryOp = Tensor (*)(const Operand&, const Operand&);

inline auto on_operands(BinaryOp op) {
  return [op](const TensorOrNumber& a, const TensorOrNumber& b) { return op(operand(a), operand(b)); };
}

}  // namespace lockstep::python
