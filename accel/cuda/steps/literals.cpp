#include <charconv>
#include <cmath>

#include "cuda/steps/steps.h"
#include "lockstep/detail/ops/leaves.h"

namespace lockstep::detail::inline libaccel::cuda {
namespace {

std::string literal(const View& value) {
  const std::string type = type_name(value.dtype);
  if (!is_floating(value.dtype)) return cat(type, '(', value.get<std::uint64_t>(0), "ULL)");
  const double real = value.get(0);
  std::string size = std::isnan(real) ? "__uint_as_float(0x7fc00000)" : "highest<float>()";
  if (std::isfinite(real)) {
    std::array<char, 32> digits{};
    size.assign(
        digits.data(),
        std::to_chars(digits.begin(), digits.end(), std::abs(real), std::chars_format::scientific).ptr);
  }
  return cat("convert<", type, ">(", std::signbit(real) ? "-" : "", size, ')');
}

}  // namespace

std::optional<std::string> literal_of(const Tensor& tensor) {
  const Node& node = Node::of(tensor);
  if (const auto* constant = node.op_as<Constant>(); constant != nullptr && constant->value.size() == 1)
    return literal(view_of(constant->value));
  if (node.op->name() != "element_count") return std::nullopt;
  const Array count(tensor.dtype(), {});
  const View result = view_of(count);
  node.op->evaluate({.outputs = {&result, 1}});
  return literal(result);
}

}  // namespace lockstep::detail::inline libaccel::cuda
