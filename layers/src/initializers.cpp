#include "lockstep/initializers.h"

#include <cmath>

#include "lockstep/detail/shapes.h"
#include "lockstep/ops.h"

namespace lockstep::initializers {
namespace {

/// The inputs and outputs of one unit, added. The axes before the last two are a convolution's window.
std::int64_t fan_in_and_out(const Dims& dims) {
  if (dims.size() < 2) return 2 * element_count(dims);
  const std::span all(dims);
  return element_count(all.first(all.size() - 2)) * (all[all.size() - 2] + all.back());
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
  return [=](const RandomKey& key, const Shape& shape, DType dtype) {
    return lockstep::random_uniform(key, shape, dtype) * (maxval - minval) + minval;
  };
}

Initializer random_normal(double mean, double stddev) {
  return [=](const RandomKey& key, const Shape& shape, DType dtype) {
    return lockstep::random_normal(key, shape, dtype) * stddev + mean;
  };
}

Initializer glorot_uniform() {
  return [](const RandomKey& key, const Shape& shape, DType dtype) {
    const double limit = std::sqrt(6 / static_cast<double>(fan_in_and_out(detail::dims_of(shape))));
    return random_uniform(-limit, limit)(key, shape, dtype);
  };
}

}  // namespace lockstep::initializers
