#include "lockstep/layers/convolution.h"

#include "layers/layer.h"

namespace lockstep::layers {
namespace {

using detail::require_positive;
using detail::weight;

/// The window's axes as a kernel has them.
Shape window_shape(std::int64_t size) { return {size}; }
Shape window_shape(Size2d size) { return {size.height, size.width}; }
Shape window_shape(Size3d size) { return {size.depth, size.height, size.width}; }

/// A sequence is an image of one row, along which nothing else happens.
Size2d in_image(std::int64_t size, std::int64_t across) { return {across, size}; }
Size2d in_image(Size2d size, std::int64_t /*across*/) { return size; }

Shape kernel_shape(Shape window, Dim in, Dim out) {
  for (const Dim size : window) require_positive("a kernel_size", size.size());
  window.insert(window.end(), {in, out});
  return window;
}

Tensor images_of(const Scope& scope, const Tensor& x) {
  detail::require_rank(x, 4, "[batch, height, width, channels]");
  return cast(x, scope.float_type());
}

template <class Size>
Tensor kernel_for(const Scope& own, const Tensor& x, const ConvolutionOptions<Size>& options,
                  bool transposed) {
  require_positive("filters", options.filters);
  require_positive("groups", options.groups);
  const std::int64_t channels = x.dim(-1).size();
  if (channels % options.groups != 0 || options.filters % options.groups != 0) {
    detail::reject("cannot split ", channels, " channels and ", options.filters, " filters into ",
                   options.groups, " groups");
  }
  const Shape shape = kernel_shape(window_shape(options.kernel_size),
                                   (transposed ? options.filters : channels) / options.groups,
                                   transposed ? channels : options.filters);
  return weight(own, "kernel", shape, options.kernel_initializer, options.kernel_regularizer);
}

template <class Size>
Tensor convolution(const Scope& scope, const Tensor& x, const ConvolutionOptions<Size>& options,
                   bool transposed) {
  constexpr bool kSequence = std::is_integral_v<Size>;
  const std::string type = detail::cat(kSequence ? "conv1d" : "conv2d", transposed ? "_transpose" : "");
  return detail::layer(scope, type, options.name, [&](const Scope& own) {
    const Tensor images = images_of(own, kSequence ? detail::as_image(x) : x);
    const Tensor kernel = kernel_for(own, x, options, transposed);
    ConvOptions window{in_image(options.strides, 1), options.padding, in_image(options.dilation_rate, 1),
                       options.groups};
    if (options.output_padding) window.output_padding = in_image(*options.output_padding, 0);
    const auto convolve = transposed ? lockstep::conv2d_transpose : lockstep::conv2d;
    const Tensor result = convolve(images, kSequence ? expand_dims(kernel, 0) : kernel, window);
    return detail::add_bias_and_activate(own, kSequence ? detail::as_sequence(result) : result, options);
  });
}

template <class Options>
Tensor convolve_each_channel(const Scope& scope, const Tensor& x, const Options& options,
                             std::string_view kernel_name) {
  require_positive("a depth_multiplier", options.depth_multiplier);
  const Tensor images = images_of(scope, x);
  const Shape shape = kernel_shape(window_shape(options.kernel_size), x.dim(-1), options.depth_multiplier);
  const Tensor kernel =
      weight(scope, kernel_name, shape, options.depthwise_initializer, options.depthwise_regularizer);
  return lockstep::conv2d(images, reshape(kernel, {shape[0], shape[1], 1, -1}),
                          {options.strides, options.padding, options.dilation_rate, x.dim(-1).size()});
}

}  // namespace

Tensor conv1d(const Scope& scope, const Tensor& x, const Conv1dOptions& options) {
  return convolution(scope, x, options, false);
}

Tensor conv2d(const Scope& scope, const Tensor& x, const Conv2dOptions& options) {
  return convolution(scope, x, options, false);
}

Tensor conv3d(const Scope& scope, const Tensor& x, const Conv3dOptions& options) {
  return detail::layer(scope, "conv3d", options.name, [&](const Scope& own) {
    detail::require_rank(x, 5, "[batch, depth, height, width, channels]");
    if (options.output_padding) detail::reject("only a transposed convolution has an output_padding");
    const Tensor kernel = kernel_for(own, x, options, false);
    const Tensor result =
        lockstep::conv3d(cast(x, own.float_type()), kernel,
                         {options.strides, options.padding, options.dilation_rate, options.groups});
    return detail::add_bias_and_activate(own, result, options);
  });
}

Tensor conv1d_transpose(const Scope& scope, const Tensor& x, const Conv1dOptions& options) {
  return convolution(scope, x, options, true);
}

Tensor conv2d_transpose(const Scope& scope, const Tensor& x, const Conv2dOptions& options) {
  return convolution(scope, x, options, true);
}

Tensor depthwise_conv2d(const Scope& scope, const Tensor& x, const DepthwiseConv2dOptions& options) {
  return detail::layer(scope, "depthwise_conv2d", options.name, [&](const Scope& own) {
    return detail::add_bias_and_activate(own, convolve_each_channel(own, x, options, "kernel"), options);
  });
}

Tensor separable_conv2d(const Scope& scope, const Tensor& x, const SeparableConv2dOptions& options) {
  return detail::layer(scope, "separable_conv2d", options.name, [&](const Scope& own) {
    require_positive("filters", options.filters);
    const Tensor spatial = convolve_each_channel(own, x, options, "depthwise_kernel");
    const Tensor kernel = weight(own, "pointwise_kernel", {1, 1, spatial.dim(-1), options.filters},
                                 options.pointwise_initializer, options.pointwise_regularizer);
    return detail::add_bias_and_activate(own, lockstep::conv2d(spatial, kernel), options);
  });
}

}  // namespace lockstep::layers
