#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "lockstep/activation.h"
#include "lockstep/initializers.h"
#include "lockstep/ops.h"
#include "lockstep/scope.h"

namespace lockstep::layers {

/// `Size` is std::int64_t for a 1D convolution, and else Size2d or Size3d.
template <class Size>
struct ConvolutionOptions {
  std::int64_t filters = 0;
  Size kernel_size = 0;
  Size strides = 1;
  Padding padding = Padding::valid;
  Size dilation_rate = 1;
  std::int64_t groups = 1;
  std::optional<Size> output_padding = {};  ///< only for a transposed convolution
  Activation activation = {};
  bool use_bias = true;
  Initializer kernel_initializer = initializers::glorot_uniform();
  Initializer bias_initializer = initializers::zeros();
  Regularizer kernel_regularizer = {};
  Regularizer bias_regularizer = {};
  std::string name = {};
};
using Conv1dOptions = ConvolutionOptions<std::int64_t>;
using Conv2dOptions = ConvolutionOptions<Size2d>;
using Conv3dOptions = ConvolutionOptions<Size3d>;

Tensor conv1d(const Scope& scope, const Tensor& x, const Conv1dOptions& options);
Tensor conv2d(const Scope& scope, const Tensor& x, const Conv2dOptions& options);
Tensor conv3d(const Scope& scope, const Tensor& x, const Conv3dOptions& options);
Tensor conv1d_transpose(const Scope& scope, const Tensor& x, const Conv1dOptions& options);
Tensor conv2d_transpose(const Scope& scope, const Tensor& x, const Conv2dOptions& options);

struct DepthwiseConv2dOptions {
  Size2d kernel_size = 0;
  Size2d strides = 1;
  Padding padding = Padding::valid;
  Size2d dilation_rate = 1;
  std::int64_t depth_multiplier = 1;
  Activation activation = {};
  bool use_bias = true;
  Initializer depthwise_initializer = initializers::glorot_uniform();
  Initializer bias_initializer = initializers::zeros();
  Regularizer depthwise_regularizer = {};
  Regularizer bias_regularizer = {};
  std::string name = {};
};
/// Convolves each channel on its own, into `depth_multiplier` channels.
Tensor depthwise_conv2d(const Scope& scope, const Tensor& x, const DepthwiseConv2dOptions& options);

struct SeparableConv2dOptions {
  std::int64_t filters = 0;
  Size2d kernel_size = 0;
  Size2d strides = 1;
  Padding padding = Padding::valid;
  Size2d dilation_rate = 1;
  std::int64_t depth_multiplier = 1;
  Activation activation = {};
  bool use_bias = true;
  Initializer depthwise_initializer = initializers::glorot_uniform();
  Initializer pointwise_initializer = initializers::glorot_uniform();
  Initializer bias_initializer = initializers::zeros();
  Regularizer depthwise_regularizer = {};
  Regularizer pointwise_regularizer = {};
  Regularizer bias_regularizer = {};
  std::string name = {};
};
/// A depthwise convolution, then one of 1 × 1.
Tensor separable_conv2d(const Scope& scope, const Tensor& x, const SeparableConv2dOptions& options);

}  // namespace lockstep::layers
