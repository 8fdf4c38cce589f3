#include "lockstep/layers/conditioning.h"

#include "layers/statistics.h"
#include "lockstep/layers/basic.h"
#include "lockstep/layers/normalization.h"

namespace lockstep::layers {
namespace {

/// [batch, channels], to broadcast against `x`.
Tensor per_example(const Tensor& values, const Tensor& x) {
  Shape shape(x.rank(), 1);
  shape.front() = values.dim(0);
  shape.back() = values.dim(1);
  return reshape(values, shape);
}

Tensor plain_norm(const Scope& scope, const Tensor& x, const ConditionalNormOptions& options) {
  const auto plain = [&](auto own) {
    own.epsilon = options.epsilon;
    own.center = own.scale = false;
    own.name = "norm";
    return own;
  };
  switch (options.statistics) {
    case Statistics::batch:
      return batch_norm(scope, x, plain(BatchNormOptions{.momentum = options.momentum}));
    case Statistics::group: return group_norm(scope, x, plain(GroupNormOptions{.groups = options.groups}));
    case Statistics::instance: return instance_norm(scope, x, plain(InstanceNormOptions{}));
    case Statistics::layer: break;
  }
  return layer_norm(scope, x, plain(LayerNormOptions{}));
}

}  // namespace

// Scaling the input and the output equals scaling the kernel, and leaves one kernel for all examples.
Tensor modulated_conv2d(const Scope& scope, const Tensor& x, const Tensor& style,
                        const ModulatedConv2dOptions& options) {
  return detail::layer(scope, "modulated_conv2d", options.name, [&](const Scope& own) {
    constexpr double kGuard = 1e-8;
    detail::require_rank(x, 4, "[batch, height, width, channels]");
    detail::require_positive("filters", options.filters);
    const auto [height, width] = options.kernel_size;
    detail::require_positive("a kernel_size", std::min(height, width));
    if (style.shape() != Shape{x.dim(0), x.dim(3)})
      detail::reject("expected a style of ", Shape{x.dim(0), x.dim(3)}, ", a factor for each channel, found ",
                     style.shape());
    const Tensor kernel = detail::weight(own, "kernel", {height, width, x.dim(3), options.filters},
                                         options.kernel_initializer, options.kernel_regularizer);
    const Tensor factors = cast(style, own.float_type());
    Tensor result = lockstep::conv2d(cast(x, own.float_type()) * per_example(factors, x), kernel,
                                     {.padding = options.padding});
    if (options.demodulate)
      result = result * per_example(rsqrt(matmul(square(factors), sum(square(kernel), {0, 1})) + kGuard), x);
    return detail::add_bias_and_activate(own, result, options);
  });
}

Tensor conditional_norm(const Scope& scope, const Tensor& x, const Tensor& condition,
                        const ConditionalNormOptions& options) {
  return detail::layer(scope, "conditional_normalization", options.name, [&](const Scope& own) {
    const std::int64_t channels = detail::channels_of(x).size();
    if (condition.rank() != 2 || condition.dim(0) != x.dim(0) || !is_floating(condition.dtype())) {
      detail::reject("expected a real-valued condition of [batch, features], found ",
                     detail::type_of(condition), "; pass classes through an embedding or one_hot");
    }
    const auto from_condition = [&](const char* name) {
      return per_example(
          dense(own, condition,
                {.units = channels, .kernel_initializer = initializers::zeros(), .name = name}),
          x);
    };
    const Tensor normal = plain_norm(own, cast(x, own.float_type()), options);
    const Tensor scaled = normal * (1 + from_condition("gamma"));
    return scaled + from_condition("beta");
  });
}

Tensor minibatch_stddev(const Tensor& x, std::int64_t group_size) {
  constexpr double kGuard = 1e-8;
  detail::channels_of(x);
  Shape channel = x.shape();
  channel.back() = 1;
  const Tensor variance = row_group_mean(square(x - row_group_mean(x, group_size)), group_size);
  return concat({x, broadcast_to(mean(sqrt(variance + kGuard), detail::axes_but(x, {0}), true), channel)},
                -1);
}

}  // namespace lockstep::layers
