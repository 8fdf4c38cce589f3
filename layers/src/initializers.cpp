#include "lockstep/initializers.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>

#include "lockstep/detail/elementary.h"
#include "lockstep/detail/ops/triangular.h"
#include "lockstep/detail/shapes.h"
#include "lockstep/detail/text.h"
#include "lockstep/ops.h"

namespace lockstep::initializers {
namespace {

using detail::reject;

/// What a standard normal's deviation falls to when it is cut off at 2.
constexpr double kTruncatedDeviation = 0.87962566103423978;

/// By the inverse of the distribution function, which takes one draw per number and fuses into one pass.
Tensor standard_truncated_normal(const RandomKey& key, const Shape& shape, DType dtype) {
  // A least-squares fit of sqrt(2) erfinv(x) / x in w = -log(1 - x^2), within 2e-7 on this range.
  constexpr std::array kHighestFirst = {-6.18089776e-06, 8.94990849e-05, -0.000212720645, -0.00328018825,
                                        0.0163258467,    0.328117788,    1.25331412};
  const Tensor x =
      (lockstep::random_uniform(key, shape, dtype) * 2 - 1) * detail::elementary::erf(std::numbers::sqrt2);
  const Tensor w = -log1p(-square(x));
  Tensor ratio;
  for (const double term : kHighestFirst) ratio = ratio ? ratio * w + term : lockstep::constant(term, dtype);
  return x * ratio;
}

double fan(const Dims& dims, Fan mode) {
  if (dims.size() < 2) return static_cast<double>(element_count(dims));
  const auto window = static_cast<double>(element_count(std::span(dims).first(dims.size() - 2)));
  const double in = window * static_cast<double>(dims[dims.size() - 2]);
  const double out = window * static_cast<double>(dims.back());
  if (mode == Fan::average) return (in + out) / 2;
  return mode == Fan::in ? in : out;
}

/// A matrix of row minus column: negative above the diagonal, and positive below it.
Tensor below_diagonal(std::int64_t rows, std::int64_t columns, DType dtype) {
  const auto count = [&](std::int64_t size) { return arange(size, dtype); };
  return expand_dims(count(rows), 1) - count(columns);
}

/// Distributed as the Q of a normal matrix's QR decomposition, with no need to decompose one: the Householder
/// vectors of that decomposition are independent, and so can be drawn. With them as the columns of V, the
/// reflections multiply to I - V T V', where T inverts the upper triangle of V'V with its diagonal halved.
Tensor orthonormal_columns(const RandomKey& key, std::int64_t rows, std::int64_t columns, DType dtype) {
  const Tensor depth = below_diagonal(rows, columns, dtype);
  const Tensor eye = cast(equal(depth, 0), dtype);
  const auto top = [&](const Tensor& matrix) { return slice(matrix, 0, 0, columns); };

  const Tensor x = select(less(depth, 0), 0, lockstep::random_normal(key, {rows, columns}, dtype));
  const Tensor signs = 1 - 2 * cast(less(sum(x * eye, {0}), 0), dtype);
  const Tensor v = x + eye * (signs * maximum(sqrt(sum(square(x), {0})), 1e-6));
  const Tensor t = detail::upper_inverse(matmul(v, v, true) * (1 - top(eye) / 2));
  return (matmul(v, matmul(t, top(v), false, true)) - eye) * signs;
}

void require_deviation(double stddev) {
  if (!std::isfinite(stddev) || stddev < 0) reject("expected a stddev of 0 or more, found ", stddev);
}

}  // namespace

Initializer constant(double value) {
  return [value](const RandomKey& /*key*/, const Shape& shape, DType dtype) {
    return full(shape, value, dtype);
  };
}

Initializer zeros() { return constant(0); }
Initializer ones() { return constant(1); }

Initializer random_uniform(double minval, double maxval) {
  if (minval > maxval) reject("expected a minval of at most the maxval, ", maxval, ", found ", minval);
  return [=](const RandomKey& key, const Shape& shape, DType dtype) {
    return lockstep::random_uniform(key, shape, dtype) * (maxval - minval) + minval;
  };
}

Initializer random_normal(double mean, double stddev) {
  require_deviation(stddev);
  return [=](const RandomKey& key, const Shape& shape, DType dtype) {
    return lockstep::random_normal(key, shape, dtype) * stddev + mean;
  };
}

Initializer truncated_normal(double mean, double stddev) {
  require_deviation(stddev);
  return [=](const RandomKey& key, const Shape& shape, DType dtype) {
    return standard_truncated_normal(key, shape, dtype) * stddev + mean;
  };
}

Initializer variance_scaling(const VarianceScalingOptions& options) {
  if (!std::isfinite(options.scale) || options.scale <= 0)
    reject("variance_scaling: expected a scale above 0, found ", options.scale);
  return [options](const RandomKey& key, const Shape& shape, DType dtype) {
    const double units = std::max(1.0, fan(detail::dims_of(shape), options.mode));
    if (options.distribution == Distribution::uniform) {
      const double limit = std::sqrt(3 * options.scale / units);
      return random_uniform(-limit, limit)(key, shape, dtype);
    }
    const double stddev = std::sqrt(options.scale / units);
    return options.distribution == Distribution::truncated_normal
               ? truncated_normal(0, stddev / kTruncatedDeviation)(key, shape, dtype)
               : random_normal(0, stddev)(key, shape, dtype);
  };
}

Initializer glorot_uniform() { return variance_scaling({1, Fan::average, Distribution::uniform}); }
Initializer glorot_normal() { return variance_scaling({1, Fan::average, Distribution::truncated_normal}); }
Initializer he_uniform() { return variance_scaling({2, Fan::in, Distribution::uniform}); }
Initializer he_normal() { return variance_scaling({2, Fan::in, Distribution::truncated_normal}); }
Initializer lecun_uniform() { return variance_scaling({1, Fan::in, Distribution::uniform}); }
Initializer lecun_normal() { return variance_scaling({1, Fan::in, Distribution::truncated_normal}); }

Initializer orthogonal(double gain) {
  return [gain](const RandomKey& key, const Shape& shape, DType dtype) {
    const Dims dims = detail::dims_of(shape);
    if (dims.size() < 2) reject("the initializer 'orthogonal' needs 2 axes or more, found the shape ", shape);
    const std::int64_t rows = element_count(std::span(dims).first(dims.size() - 1));
    const std::int64_t columns = dims.back();
    const Tensor q = gain * orthonormal_columns(key, std::max(rows, columns), std::min(rows, columns), dtype);
    return reshape(rows < columns ? transpose(q, {1, 0}) : q, shape);
  };
}

Initializer identity(double gain) {
  return [gain](const RandomKey& /*key*/, const Shape& shape, DType dtype) {
    if (shape.size() != 2) reject("the initializer 'identity' needs a matrix, found the shape ", shape);
    return gain * cast(equal(below_diagonal(shape[0].size(), shape[1].size(), dtype), 0), dtype);
  };
}

}  // namespace lockstep::initializers
