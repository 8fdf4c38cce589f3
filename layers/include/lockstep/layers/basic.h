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
  Regularizer kernel_regularizer = {};
  Regularizer bias_regularizer = {};
  std::string name = {};
};
/// A fully connected layer over the last axis.
Tensor dense(const Scope& scope, const Tensor& x, const DenseOptions& options);

struct DropoutOptions {
  double rate = 0;
  Axes shared_axes = {};  ///< elements along these axes are kept or dropped together
  std::string name = {};
};
/// Drops a share `rate` of the elements in training. Outside training it drops none.
Tensor dropout(const Scope& scope, const Tensor& x, const DropoutOptions& options);

struct EmbeddingOptions {
  std::int64_t input_dim = 0;
  std::int64_t output_dim = 0;
  Initializer embeddings_initializer = initializers::random_uniform();
  Regularizer embeddings_regularizer = {};
  std::string name = {};
};
Tensor embedding(const Scope& scope, const Tensor& ids, const EmbeddingOptions& options);

struct PreluOptions {
  Initializer alpha_initializer = initializers::zeros();
  Regularizer alpha_regularizer = {};
  Axes shared_axes = {};  ///< elements along these axes share one slope
  std::string name = {};
};
/// A leaky ReLU that learns its slopes.
Tensor prelu(const Scope& scope, const Tensor& x, const PreluOptions& options = {});

}  // namespace lockstep::layers
