#include "lockstep/layers/pooling.h"

#include "layers/statistics.h"

namespace lockstep::layers {
namespace {

using Pool = Tensor (*)(const Tensor&, Size2d, Size2d, Padding);

Tensor pooled(Pool pool, const Tensor& x, const Pooling2dOptions& options) {
  return pool(x, options.pool_size, options.strides.value_or(options.pool_size), options.padding);
}

Tensor pooled(Pool pool, const Tensor& x, const Pooling1dOptions& options) {
  const Size2d strides = {1, options.strides.value_or(options.pool_size)};
  return detail::as_sequence(pool(detail::as_image(x), {1, options.pool_size}, strides, options.padding));
}

Axes middle_axes(const Tensor& x) {
  if (x.rank() < 3)
    detail::reject("expected an input of [batch, ..., channels] with 3 axes or more, found ", x.shape());
  return detail::axes_but(x, {0, x.rank() - 1});
}

}  // namespace

Tensor max_pooling1d(const Tensor& x, const Pooling1dOptions& options) {
  return pooled(max_pool2d, x, options);
}
Tensor max_pooling2d(const Tensor& x, const Pooling2dOptions& options) {
  return pooled(max_pool2d, x, options);
}

Tensor average_pooling1d(const Tensor& x, const Pooling1dOptions& options) {
  return pooled(average_pool2d, x, options);
}

Tensor average_pooling2d(const Tensor& x, const Pooling2dOptions& options) {
  return pooled(average_pool2d, x, options);
}

Tensor max_pooling3d(const Tensor& x, const Pooling3dOptions& options) {
  return max_pool3d(x, options.pool_size, options.strides.value_or(options.pool_size), options.padding);
}

Tensor average_pooling3d(const Tensor& x, const Pooling3dOptions& options) {
  return average_pool3d(x, options.pool_size, options.strides.value_or(options.pool_size), options.padding);
}

Tensor global_max_pooling(const Tensor& x, const GlobalPoolingOptions& options) {
  if (options.mask) detail::reject("global_max_pooling takes no mask");
  return max(x, middle_axes(x), options.keepdims);
}

Tensor global_average_pooling(const Tensor& x, const GlobalPoolingOptions& options) {
  const Axes axes = middle_axes(x);
  if (!options.mask) return mean(x, axes, options.keepdims);
  const Tensor mask = detail::aligned_mask(options.mask, x);
  const Tensor count = sum(broadcast_to(cast(mask, x.dtype()), x.shape()), axes, options.keepdims);
  // Where Keras divides by zero, for an example that is all padding, this gives zero.
  return sum(select(mask, x, 0), axes, options.keepdims) / maximum(count, 1);
}

}  // namespace lockstep::layers
