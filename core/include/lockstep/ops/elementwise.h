// Element-wise ops. Operands have one dtype, and broadcast as in NumPy.
#pragma once

#include <cstdint>
#include <utility>

#include "lockstep/tensor.h"

namespace lockstep {

/// A tensor, or a number that takes the dtype of the other operand.
class Operand {
 public:
  Operand(Tensor tensor) : tensor_(std::move(tensor)), is_number_(false) {}
  Operand(double number) : number_(number), is_number_(true) {}
  Tensor beside(const Operand& other) const;

 private:
  Tensor tensor_;
  double number_ = 0;
  bool is_number_;
};

// Arithmetic

Tensor operator+(const Operand& a, const Operand& b);
Tensor operator-(const Operand& a, const Operand& b);
Tensor operator*(const Operand& a, const Operand& b);
Tensor operator/(const Operand& a, const Operand& b);
Tensor operator-(const Tensor& x);
/// The remainder of floor_divide(), which has the sign of `b`. For integers, a `b` of 0 gives 0.
Tensor remainder(const Operand& a, const Operand& b);
/// The quotient, rounded down. Integers are exact up to 2^53, and a `b` of 0 gives 0 for them.
Tensor floor_divide(const Operand& a, const Operand& b);
/// A negative base needs a whole exponent. An integer base needs a number from 0 to 64.
Tensor pow(const Operand& base, const Operand& exponent);
Tensor maximum(const Operand& a, const Operand& b);
Tensor minimum(const Operand& a, const Operand& b);
/// Brings `x` into [low, high]. An element on a bound keeps its gradient.
Tensor clip(const Tensor& x, const Operand& low, const Operand& high);
Tensor abs(const Tensor& x);
Tensor sign(const Tensor& x);
Tensor floor(const Tensor& x);
Tensor ceil(const Tensor& x);
/// The nearest whole number; a tie goes to the even one.
Tensor round(const Tensor& x);
Tensor square(const Tensor& x);
Tensor sqrt(const Tensor& x);
Tensor rsqrt(const Tensor& x);
Tensor exp(const Tensor& x);
Tensor log(const Tensor& x);
Tensor log1p(const Tensor& x);
Tensor tanh(const Tensor& x);
Tensor erf(const Tensor& x);
Tensor sin(const Tensor& x);
Tensor cos(const Tensor& x);

// Comparisons and logic. The results are bool. The logical ops take whatever is not 0 as true.

Tensor equal(const Operand& a, const Operand& b);
Tensor not_equal(const Operand& a, const Operand& b);
Tensor less(const Operand& a, const Operand& b);
Tensor less_equal(const Operand& a, const Operand& b);
Tensor greater(const Operand& a, const Operand& b);
Tensor greater_equal(const Operand& a, const Operand& b);
Tensor isnan(const Tensor& x);
Tensor isinf(const Tensor& x);
Tensor isfinite(const Tensor& x);
Tensor logical_not(const Tensor& x);
Tensor logical_and(const Tensor& a, const Tensor& b);
Tensor logical_or(const Tensor& a, const Tensor& b);
Tensor logical_xor(const Tensor& a, const Tensor& b);
Tensor select(const Tensor& condition, const Operand& if_true, const Operand& if_false);

/// Converts to `dtype`. A conversion to an integer type rounds towards zero and saturates.
Tensor cast(const Tensor& x, DType dtype);
Tensor stop_gradient(const Tensor& x);

// Activations

Tensor relu(const Tensor& x);
Tensor leaky_relu(const Tensor& x, double negative_slope);
Tensor sigmoid(const Tensor& x);
Tensor softplus(const Tensor& x);
Tensor softmax(const Tensor& x, std::int64_t axis = -1);
Tensor log_softmax(const Tensor& x, std::int64_t axis = -1);

}  // namespace lockstep
