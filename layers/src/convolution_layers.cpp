#include "layer.h"

namespace lockstep::layers {
namespace {

Tensor convolution(const Scope& scope, const Tensor& x, const Conv2dOptions& options, bool transposed) {
  return detail::layer(
      scope, transposed ? "conv2d_transpose" : "conv2d", options.name, [&](const Scope& own) {
        detail::require_positive("filters", options.filters);
        detail::require_positive("a kernel_size",
                                 std::min(options.kernel_size.height, options.kernel_size.width));
        if (x.rank() != 4) {
          detail::reject("expected an input of [batch, height, width, channels], found ", x.shape());
        }
        Shape shape = {options.kernel_size.height, options.kernel_size.width, x.dim(-1), options.filters};
        if (transposed) std::swap(shape[2], shape[3]);
        const Tensor kernel = own.variable("kernel", shape, {options.kernel_initializer}).value();
        const auto convolve = transposed ? lockstep::conv2d_transpose : lockstep::conv2d;
        const Tensor result = convolve(cast(x, own.float_type()), kernel,
                                       {options.strides, options.padding, options.dilation_rate});
        return detail::add_bias_and_activate(own, result, options);
      });
}

}  // namespace

Tensor conv2d(const Scope& scope, const Tensor& x, const Conv2dOptions& options) {
  return convolution(scope, x, options, false);
}

Tensor conv2d_transpose(const Scope& scope, const Tensor& x, const Conv2dOptions& options) {
  return convolution(scope, x, options, true);
}

}  // namespace lockstep::layers
