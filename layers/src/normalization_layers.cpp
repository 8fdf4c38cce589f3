#include "layer.h"

namespace lockstep::layers {
namespace {

/// The weight of a new batch in the moving statistics.
Tensor novelty(const Scope& scope, const BatchNormOptions& options) {
  if (!options.warm_up_momentum) return constant(1 - options.momentum, scope.float_type());
  // The average then spans a two-hundredth of the run. Over a ninth, the weights move on too far: on
  // Fashion-MNIST that costs about 0.01 of accuracy.
  constexpr double kSpans = 200;
  return maximum(kSpans / (kSpans + cast(scope.step(), scope.float_type())), 1 - options.momentum);
}

Tensor normalize_last_axis(const Scope& scope, const Tensor& x, const BatchNormOptions& options) {
  const Shape shape = {detail::channels_of(x)};
  const auto parameter = [&](bool wanted, const char* name, double start) {
    return wanted ? scope.variable(name, shape, {initializers::constant(start)}).value()
                  : full(shape, start, x.dtype());
  };
  const Tensor gamma = parameter(options.scale, "gamma", 1);
  const Tensor beta = parameter(options.center, "beta", 0);
  const Variable moving_mean = scope.variable("moving_mean", shape, {initializers::zeros(), false});
  const Variable moving_variance = scope.variable("moving_variance", shape, {initializers::ones(), false});

  const Moments moving{moving_mean.value(), moving_variance.value()};
  const Moments used = scope.training() ? moments(x, detail::first_axes(x.rank() - 1)) : moving;
  const Tensor scale = gamma / sqrt(used.variance + options.epsilon);
  if (scope.training()) {
    const Tensor weight = novelty(scope, options);
    const Tensor mean = moving.mean + (used.mean - moving.mean) * weight;
    const Tensor variance = moving.variance + (used.variance - moving.variance) * weight;
    moving_mean.assign(mean);
    moving_variance.assign(variance);
  }
  return normalize(x, used.mean, scale, beta);
}

}  // namespace

Tensor batch_norm(const Scope& scope, const Tensor& x, const BatchNormOptions& options) {
  return detail::layer(scope, "batch_normalization", options.name, [&](const Scope& own) {
    const bool in_range = options.momentum >= 0 && options.momentum <= 1 && options.epsilon > 0;
    if (!in_range) {
      detail::reject("expected a momentum in [0, 1] and a positive epsilon, found ", options.momentum,
                     " and ", options.epsilon);
    }
    const std::int64_t axis = detail::resolve_axis(options.axis, x.shape());
    Axes channels_last = detail::first_axes(x.rank());  // a swap, so also its own inverse
    std::swap(channels_last[axis], channels_last.back());
    const Tensor input = transpose(cast(x, own.float_type()), channels_last);
    return transpose(normalize_last_axis(own, input, options), channels_last);
  });
}

}  // namespace lockstep::layers
