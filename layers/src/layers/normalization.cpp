#include "lockstep/layers/normalization.h"

#include "layers/statistics.h"

namespace lockstep::layers {
namespace {

constexpr double kEpsilon = 1e-7;  // Keras's, where it guards a division

/// The moments of each group of channels in each example.
Moments group_moments(const Tensor& x, std::int64_t axis, std::int64_t groups, const Tensor& mask) {
  Moments own = detail::masked_moments(x, detail::axes_but(x, {0, axis}), mask);
  const std::int64_t channels = x.dim(axis).size();
  if (groups == channels) return own;
  const Shape grouped = {x.dim(0), groups, channels / groups};
  return detail::pooled(own, [&](const Tensor& values) {
    return reshape(broadcast_to(mean(reshape(values, grouped), {2}, true), grouped), values.shape());
  });
}

template <class Options>
Tensor normalize_groups(const Scope& scope, const Tensor& x, std::int64_t groups, const Options& options) {
  detail::require_positive_epsilon(options.epsilon);
  const std::int64_t axis = detail::resolve_axis(options.axis, x.shape());
  if (axis == 0) detail::reject("expected an axis after the batch's, found ", options.axis);
  if (options.mask && axis != x.rank() - 1) detail::reject("with a mask, the axis must be the last");
  const std::int64_t channels = x.dim(axis).size();
  if (groups == -1) groups = channels;
  if (groups < 1 || channels % groups != 0)
    detail::reject("expected groups that divide the ", channels, " channels, or -1, found ", groups);
  const detail::Affine affine(scope, {channels}, options);
  const Tensor input = detail::normalization_input(scope, x);
  return affine.normalized(input, axis, group_moments(input, axis, groups, options.mask), options.epsilon);
}

}  // namespace

Tensor group_norm(const Scope& scope, const Tensor& x, const GroupNormOptions& options) {
  return detail::layer(scope, "group_normalization", options.name,
                       [&](const Scope& own) { return normalize_groups(own, x, options.groups, options); });
}

Tensor instance_norm(const Scope& scope, const Tensor& x, const InstanceNormOptions& options) {
  return detail::layer(scope, "instance_normalization", options.name, [&](const Scope& own) {
    if (x.rank() < 3) detail::reject("expected an input with an axis to normalise over, found ", x.shape());
    return normalize_groups(own, x, -1, options);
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
    const auto [gamma, beta] = detail::Affine(own, shape, options);
    const Tensor input = cast(x, own.float_type());
    const Tensor centred = input - mean(input, axes, true);
    const Tensor scale = rsqrt(mean(square(centred), axes, true) + options.epsilon);
    return centred * scale * reshape(gamma, aligned) + reshape(beta, aligned);
  });
}

Tensor rms_norm(const Scope& scope, const Tensor& x, const RmsNormOptions& options) {
  return detail::layer(scope, "rms_normalization", options.name, [&](const Scope& own) {
    detail::require_positive_epsilon(options.epsilon);
    const Tensor scale = detail::weight(own, "scale", {detail::channels_of(x)}, options.scale_initializer,
                                        options.scale_regularizer);
    const Tensor input = cast(x, own.float_type());
    return input * rsqrt(mean(square(input), {-1}, true) + options.epsilon) * scale;
  });
}

Tensor rescaling(const Tensor& x, const Operand& scale, const Operand& offset) { return x * scale + offset; }

Tensor normalization(const Tensor& x, const Operand& mean, const Operand& variance) {
  return (x - mean) / maximum(sqrt(variance.beside(x)), kEpsilon);
}

}  // namespace lockstep::layers
