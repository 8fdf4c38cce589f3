#include "layers/statistics.h"
#include "lockstep/detail/ops/virtual_batches.h"
#include "lockstep/layers/normalization.h"

namespace lockstep::layers {
namespace {

/// The weight of a new batch in the moving statistics.
Tensor moving_average_rate(const Scope& scope, const BatchNormOptions& options) {
  if (!options.warm_up_momentum) return constant(1 - options.momentum, scope.float_type());
  // The average spans 1/200 of the steps so far. A span of 1/9 lags behind the weights, and costs about 0.01
  // of accuracy on Fashion-MNIST.
  constexpr double kSpans = 200;
  return maximum(kSpans / (kSpans + cast(scope.step(), scope.float_type())), 1 - options.momentum);
}

bool is_ghost(const BatchNormOptions& options) {
  return options.num_virtual_batches != 0 || options.virtual_batch_size != 0;
}

/// One value for each channel, which is the last axis.
Moments batch_moments(const Tensor& x, const Tensor& mask) {
  const Axes axes = detail::first_axes(x.rank() - 1);
  if (!mask) return moments(x, axes);
  const Moments kept = detail::masked_moments(x, axes, mask);
  return {reshape(kept.mean, {-1}), reshape(kept.variance, {-1})};
}

/// The moments of each example's virtual batch.
Moments ghost_moments(const Tensor& x, const BatchNormOptions& options) {
  return detail::pooled(
      detail::masked_moments(x, detail::axes_but(x, {0, x.rank() - 1})), [&](const Tensor& rows) {
        return detail::virtual_batch_mean(rows, {options.num_virtual_batches, options.virtual_batch_size});
      });
}

Tensor counted_elements(const Tensor& x, const Tensor& mask) {
  const Shape positions(x.shape().begin(), x.shape().end() - 1);
  if (!mask) return element_count(positions, DType::float64);
  return sum(broadcast_to(cast(detail::aligned_mask(mask, x), DType::float64), x.shape())) /
         static_cast<double>(x.dim(-1).size());
}

Tensor normalize_last_axis(const Scope& scope, const Tensor& x, const BatchNormOptions& options) {
  const Shape shape = {detail::channels_of(x)};
  const detail::Affine affine(scope, shape, options);
  const Variable moving_mean = scope.variable("moving_mean", shape, {initializers::zeros(), false});
  const Variable moving_variance = scope.variable("moving_variance", shape, {initializers::ones(), false});
  const auto normalized = [&](const Moments& used) {
    return affine.normalized(x, x.rank() - 1, used, options.epsilon);
  };
  const Moments moving{moving_mean.value(), moving_variance.value()};
  detail::Trace& trace = detail::Trace::of(scope);
  if (scope.is_frozen() || !(scope.training() || trace.recalibrates(scope))) return normalized(moving);

  const Moments used = is_ghost(options) ? ghost_moments(x, options) : batch_moments(x, options.mask);
  const auto per_channel = [](const Tensor& found) {
    return mean(found, detail::first_axes(found.rank() - 1));
  };
  if (trace.recalibrates(scope)) {
    trace.batch_statistics().push_back({moving_mean, moving_variance, counted_elements(x, options.mask),
                                        per_channel(used.mean), per_channel(used.variance),
                                        is_ghost(options)});
    return normalized(used);
  }
  const Tensor weight = moving_average_rate(scope, options);
  const auto move = [&](const Variable& variable, const Tensor& found) {
    variable.assign(variable.value() + (per_channel(found) - variable.value()) * weight);
  };
  move(moving_mean, used.mean);
  move(moving_variance, used.variance);
  return normalized(used);
}

void check(const BatchNormOptions& options, const Tensor& x, std::int64_t axis) {
  const bool in_range = options.momentum >= 0 && options.momentum <= 1 && options.epsilon > 0;
  if (!in_range) {
    detail::reject("expected a momentum in [0, 1] and a positive epsilon, found ", options.momentum, " and ",
                   options.epsilon);
  }
  if (x.dim(axis).batched()) detail::reject("axis ", options.axis, " of ", x.shape(), " is the batch's");
  if (options.mask && axis != x.rank() - 1) detail::reject("with a mask, the axis must be the last");
  if (!is_ghost(options)) return;
  detail::VirtualBatches{options.num_virtual_batches, options.virtual_batch_size}.check();
  if (options.mask) detail::reject("virtual batches do not go with a mask");
  if (axis == 0 || detail::batch_axis(x.shape()).value_or(0) != 0)
    detail::reject("virtual batches need the batch as the first axis, found ", x.shape());
}

}  // namespace

Tensor batch_norm(const Scope& scope, const Tensor& x, const BatchNormOptions& options) {
  return detail::layer(scope, "batch_normalization", options.name, [&](const Scope& own) {
    const std::int64_t axis = detail::resolve_axis(options.axis, x.shape());
    check(options, x, axis);
    Axes channels_last = detail::first_axes(x.rank());  // a swap, so also its own inverse
    std::swap(channels_last[axis], channels_last.back());
    const Tensor input = transpose(detail::normalization_input(own, x), channels_last);
    return transpose(normalize_last_axis(own, input, options), channels_last);
  });
}

}  // namespace lockstep::layers
