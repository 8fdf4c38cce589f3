// The element-wise functions that are made of primitives, and so fuse with their neighbours.

#include <cmath>

#include "lockstep/detail/ops/leaves.h"
#include "ops/common.h"

namespace lockstep {
namespace {

constexpr double kLongestProduct = 64;

Tensor truth_of(const Tensor& x) { return cast(x, DType::boolean); }
Tensor is_whole(const Tensor& x) { return equal(floor(x), x); }

/// The logarithm never sees 0, so gradients stay finite there.
Tensor general_power(const Tensor& base, const Tensor& exponent) {
  const Tensor is_zero = equal(base, 0);
  const Tensor logarithm = log(select(is_zero, 1, abs(base)));
  // x^0 and 1^y are 1 even where the other number is not finite.
  const Tensor is_one =
      logical_and(logical_or(equal(exponent, 0), equal(logarithm, 0)), isnan(exponent * logarithm));
  const Tensor size = select(is_one, 1, exp(exponent * logarithm));
  const Tensor of_negative =
      select(is_whole(exponent), select(is_whole(exponent * 0.5), size, -size), std::nan(""));
  const Tensor of_zero =
      select(less(exponent, 0), HUGE_VAL, select(equal(exponent, 0), 1, select(equal(exponent, 1), base, 0)));
  return select(is_zero, of_zero, select(less(base, 0), of_negative, size));
}

Tensor repeated_product(const Tensor& x, int factors) {
  Tensor product = factors == 0 ? full(x.shape(), 1, x.dtype()) : x;
  for (int count = 1; count < factors; ++count) product = product * x;
  return product;
}

}  // namespace

Tensor pow(const Operand& base, const Operand& exponent) {
  const Tensor x = base.beside(exponent);
  const Tensor y = exponent.beside(base);
  const double fixed = detail::scalar_constant(y).value_or(std::nan(""));
  const bool is_product = fixed == std::round(fixed) && std::abs(fixed) <= kLongestProduct;
  detail::check_operands("pow", {x, y}, [&] {
    detail::require_same_dtype(detail::types_of({x, y}));
    detail::broadcast_shapes(x.shape(), y.shape());
    if (!is_product || fixed < 0) detail::require_floating(detail::type_of(x));
  });
  if (std::abs(fixed) == 0.5) return fixed > 0 ? sqrt(x) : rsqrt(x);
  // The logarithm's rounding would make 2^13 inexact. A fixed fraction has few exact results, and stays fast.
  if (!is_product) {
    const DType real = fixed == std::round(fixed) || std::isnan(fixed) ? DType::float64 : x.dtype();
    return cast(general_power(cast(x, real), cast(y, real)), x.dtype());
  }
  const Tensor product = repeated_product(x, static_cast<int>(std::abs(fixed)));
  return fixed < 0 ? 1 / product : product;
}

Tensor floor_divide(const Operand& a, const Operand& b) {
  const Tensor multiple = a - remainder(a, b);
  const Tensor divisor = b.beside(a);
  if (is_floating(multiple.dtype()))
    return select(equal(divisor, 0), floor(a / b), round(multiple / divisor));
  const Tensor quotient = cast(multiple, DType::float64) / cast(divisor, DType::float64);
  return cast(select(equal(divisor, 0), 0, quotient), multiple.dtype());
}

Tensor clip(const Tensor& x, const Operand& low, const Operand& high) {
  const Tensor raised = select(less(x, low), low, x);
  return select(greater(raised, high), high, raised);
}

Tensor sign(const Tensor& x) {
  const Tensor rest = stop_gradient(x);  // 0 or NaN
  return select(greater(x, 0), 1, x.dtype() == DType::uint8 ? rest : select(less(x, 0), -1, rest));
}

Tensor ceil(const Tensor& x) { return -floor(-x); }
Tensor rsqrt(const Tensor& x) { return 1 / sqrt(x); }

Tensor not_equal(const Operand& a, const Operand& b) { return logical_not(equal(a, b)); }
Tensor less_equal(const Operand& a, const Operand& b) { return logical_or(less(a, b), equal(a, b)); }
Tensor greater_equal(const Operand& a, const Operand& b) { return less_equal(b, a); }

Tensor isnan(const Tensor& x) { return not_equal(x, x); }
Tensor isinf(const Tensor& x) { return is_floating(x.dtype()) ? equal(abs(x), HUGE_VAL) : isnan(x); }
Tensor isfinite(const Tensor& x) { return is_floating(x.dtype()) ? less(abs(x), HUGE_VAL) : equal(x, x); }

Tensor logical_not(const Tensor& x) { return equal(x, 0); }
Tensor logical_and(const Tensor& a, const Tensor& b) { return select(truth_of(a), truth_of(b), 0); }
Tensor logical_or(const Tensor& a, const Tensor& b) { return select(truth_of(a), 1, truth_of(b)); }
Tensor logical_xor(const Tensor& a, const Tensor& b) { return not_equal(truth_of(a), truth_of(b)); }

}  // namespace lockstep
