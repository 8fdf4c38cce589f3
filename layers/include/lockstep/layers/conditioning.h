// Layers whose weights or statistics depend on a second input, or on other examples.
#pragma once

#include <cstdint>
#include <string>

#include "lockstep/activation.h"
#include "lockstep/initializers.h"
#include "lockstep/ops.h"
#include "lockstep/scope.h"

namespace lockstep::layers {

struct ModulatedConv2dOptions {
  std::int64_t filters = 0;
  Size2d kernel_size = 0;
  Padding padding = Padding::same;
  bool demodulate = true;  ///< whether each example's filters are then scaled to a norm of 1
  Activation activation = {};
  bool use_bias = true;
  Initializer kernel_initializer = initializers::glorot_uniform();
  Initializer bias_initializer = initializers::zeros();
  Regularizer kernel_regularizer = {};
  Regularizer bias_regularizer = {};
  std::string name = {};
};
/// StyleGAN2's convolution. `style`, [batch, channels of x], scales the kernel's inputs for each example.
Tensor modulated_conv2d(const Scope& scope, const Tensor& x, const Tensor& style,
                        const ModulatedConv2dOptions& options);

enum class Statistics : std::uint8_t { batch, group, instance, layer };

struct ConditionalNormOptions {
  Statistics statistics = Statistics::batch;
  std::int64_t groups = 32;  ///< for group norm
  double momentum = 0.99;    ///< for batch norm
  double epsilon = 1e-3;
  std::string name = {};
};
/// Normalises `x`, and multiplies by 1 + gamma and adds beta. Both are dense layers of `condition`, [batch,
/// features], that start at zero.
Tensor conditional_norm(const Scope& scope, const Tensor& x, const Tensor& condition,
                        const ConditionalNormOptions& options = {});

/// Adds a channel with the mean standard deviation over each group of consecutive rows of the global batch.
Tensor minibatch_stddev(const Tensor& x, std::int64_t group_size = 4);

}  // namespace lockstep::layers
