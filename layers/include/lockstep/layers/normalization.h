#pragma once

#include <cstdint>
#include <string>

#include "lockstep/initializers.h"
#include "lockstep/ops.h"
#include "lockstep/scope.h"

namespace lockstep::layers {

struct BatchNormOptions {
  std::int64_t axis = -1;
  double momentum = 0.99;
  double epsilon = 1e-3;
  bool center = true;
  bool scale = true;
  /// Caps the momentum at step / (step + 200), so that the moving statistics keep up on a short run.
  bool warm_up_momentum = false;
  Initializer beta_initializer = initializers::zeros();
  Initializer gamma_initializer = initializers::ones();
  Regularizer beta_regularizer = {};
  Regularizer gamma_regularizer = {};
  Tensor mask = {};  ///< of all axes but the last; what it leaves out takes no part in the statistics
  std::string name = {};
};
/// In training, unless its scope is frozen, it uses the statistics of the global batch, and each call updates
/// the moving ones.
Tensor batch_norm(const Scope& scope, const Tensor& x, const BatchNormOptions& options = {});

struct LayerNormOptions {
  Axes axis = {-1};
  double epsilon = 1e-3;
  bool center = true;
  bool scale = true;
  Initializer beta_initializer = initializers::zeros();
  Initializer gamma_initializer = initializers::ones();
  Regularizer beta_regularizer = {};
  Regularizer gamma_regularizer = {};
  std::string name = {};
};
/// Normalises each example over the given axes.
Tensor layer_norm(const Scope& scope, const Tensor& x, const LayerNormOptions& options = {});

/// x * scale + offset.
Tensor rescaling(const Tensor& x, const Operand& scale, const Operand& offset = 0);
/// (x - mean) / sqrt(variance), for statistics that are known.
Tensor normalization(const Tensor& x, const Operand& mean, const Operand& variance);

}  // namespace lockstep::layers
