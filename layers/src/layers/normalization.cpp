#include "lockstep/layers/normalization.h"

#include "layers/layer.h"

namespace lockstep::layers {
namespace {

constexpr double kEpsilon = 1e-7;  // Keras's, where it guards a division

struct Affine {
  Tensor gamma, beta;
};

template <class Options>
Affine affine(const Scope& scope, const Shape& shape, const Options& options) {
  return {options.scale
              ? detail::weight(scope, "gamma", shape, options.gamma_initializer, options.gamma_regularizer)
              : full(shape, 1, scope.float_type()),
          options.center
              ? detail::weight(scope, "beta", shape, options.beta_initializer, options.beta_regularizer)
              : full(shape, 0, scope.float_type())};
}

/// The weight of a new batch in the moving statistics.
Tensor novelty(const Scope& scope, const BatchNormOptions& options) {
  if (!options.warm_up_momentum) return constant(1 - options.momentum, scope.float_type());
  // The average then spans a two-hundredth of the run. Over a ninth, the weights move on too far: on
  // Fashion-MNIST that costs about 0.01 of accuracy.
  constexpr double kSpans = 200;
  return maximum(kSpans / (kSpans + cast(scope.step(), scope.float_type())), 1 - options.momentum);
}

Moments batch_moments(const Tensor& x, const Tensor& mask) {
  const Axes axes = detail::first_axes(x.rank() - 1);
  if (!mask) return moments(x, axes);
  const Tensor kept = detail::aligned_mask(mask, x);
  const Tensor count = sum(broadcast_to(cast(kept, x.dtype()), x.shape()), axes) + kEpsilon;
  const Tensor centre = sum(select(kept, x, 0), axes) / count;
  return {centre, sum(square(select(kept, x - centre, 0)), axes) / count};
}

Tensor normalize_last_axis(const Scope& scope, const Tensor& x, const BatchNormOptions& options) {
  const Shape shape = {detail::channels_of(x)};
  const auto [gamma, beta] = affine(scope, shape, options);
  const Variable moving_mean = scope.variable("moving_mean", shape, {initializers::zeros(), false});
  const Variable moving_variance = scope.variable("moving_variance", shape, {initializers::ones(), false});

  const bool learns = scope.training() && !scope.is_frozen();
  const Moments moving{moving_mean.value(), moving_variance.value()};
  const Moments used = learns ? batch_moments(x, options.mask) : moving;
  const Tensor scale = gamma / sqrt(used.variance + options.epsilon);
  if (learns) {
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
    if (options.mask && axis != x.rank() - 1) detail::reject("with a mask, the axis must be the last");
    Axes channels_last = detail::first_axes(x.rank());  // a swap, so also its own inverse
    std::swap(channels_last[axis], channels_last.back());
    const Tensor input = transpose(cast(x, own.float_type()), channels_last);
    return transpose(normalize_last_axis(own, input, options), channels_last);
  });
}

Tensor layer_norm(const Scope& scope, const Tensor& x, const LayerNormOptions& options) {
  return detail::layer(scope, "layer_normalization", options.name, [&](const Scope& own) {
    const Axes axes = detail::resolve_axes(options.axis, x.shape());
    if (axes.empty() || axes.front() == 0 || !(options.epsilon > 0)) {
      detail::reject("expected axes after the batch's and a positive epsilon, found ", options.axis, " and ",
                     options.epsilon);
    }
    Shape shape;
    Shape aligned(x.rank() - axes.front(), 1);
    for (const std::int64_t axis : axes) aligned[axis - axes.front()] = shape.emplace_back(x.dim(axis));
    const auto [gamma, beta] = affine(own, shape, options);
    const Tensor input = cast(x, own.float_type());
    const Tensor centred = input - mean(input, axes, true);
    const Tensor scale = 1 / sqrt(mean(square(centred), axes, true) + options.epsilon);
    return centred * scale * reshape(gamma, aligned) + reshape(beta, aligned);
  });
}

Tensor rescaling(const Tensor& x, const Operand& scale, const Operand& offset) { return x * scale + offset; }

Tensor normalization(const Tensor& x, const Operand& mean, const Operand& variance) {
  return (x - mean) / maximum(sqrt(variance.beside(x)), kEpsilon);
}

}  // namespace lockstep::layers
