// Layers, with the arguments, defaults and weight shapes of Keras 3. Each works in a child of the scope that
// it is given: the one that `name` says, or else `dense`, `dense_1`, ... in order of call. Inputs have the
// batch axis first and channels last, and are cast to the scope's float type.
#pragma once

#include <cstdint>
#include <string>

#include "lockstep/activation.h"
#include "lockstep/initializers.h"
#include "lockstep/ops.h"
#include "lockstep/scope.h"

namespace lockstep::layers {

struct DenseOptions {
  std::int64_t units = 0;
  Activation activation = {};
  bool use_bias = true;
  Initializer kernel_initializer = initializers::glorot_uniform();
  Initializer bias_initializer = initializers::zeros();
  std::string name = {};
};
/// Works on the last axis.
Tensor dense(const Scope& scope, const Tensor& x, const DenseOptions& options);

struct Conv2dOptions {
  std::int64_t filters = 0;
  Size2d kernel_size = 0;
  Size2d strides = 1;
  Padding padding = Padding::valid;
  Size2d dilation_rate = 1;
  Activation activation = {};
  bool use_bias = true;
  Initializer kernel_initializer = initializers::glorot_uniform();
  Initializer bias_initializer = initializers::zeros();
  std::string name = {};
};
Tensor conv2d(const Scope& scope, const Tensor& x, const Conv2dOptions& options);
Tensor conv2d_transpose(const Scope& scope, const Tensor& x, const Conv2dOptions& options);

struct BatchNormOptions {
  std::int64_t axis = -1;
  double momentum = 0.99;
  double epsilon = 1e-3;
  bool center = true;
  bool scale = true;
  /// Caps the momentum at step / (step + 200), so that the moving statistics keep up on a short run.
  bool warm_up_momentum = false;
  std::string name = {};
};
/// In training it uses the statistics of the global batch, and each call updates the moving ones.
Tensor batch_norm(const Scope& scope, const Tensor& x, const BatchNormOptions& options = {});

struct DropoutOptions {
  double rate = 0;
  std::string name = {};
};
/// Acts in training only.
Tensor dropout(const Scope& scope, const Tensor& x, const DropoutOptions& options);

struct EmbeddingOptions {
  std::int64_t input_dim = 0;
  std::int64_t output_dim = 0;
  Initializer embeddings_initializer = initializers::random_uniform();
  std::string name = {};
};
Tensor embedding(const Scope& scope, const Tensor& ids, const EmbeddingOptions& options);

/// To [batch, everything else].
Tensor flatten(const Tensor& x);

}  // namespace lockstep::layers
