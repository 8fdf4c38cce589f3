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
  Tensor mask = {};  ///< covers all axes but the last; the statistics skip masked positions
  std::string name = {};
  /// Ghost batch norm: set either field to split the global batch into groups with their own statistics.
  std::int64_t num_virtual_batches = 0;
  std::int64_t virtual_batch_size = 0;
};
/// Batch normalization. In training, unless the scope is frozen, it uses the statistics of the global batch
/// and updates the moving statistics. Batch, group, instance and virtual batch norm keep the type of a 16-bit
/// input, and compute their statistics in float32.
Tensor batch_norm(const Scope& scope, const Tensor& x, const BatchNormOptions& options = {});

struct GroupNormOptions {
  std::int64_t groups = 32;  ///< -1 makes each channel a group
  std::int64_t axis = -1;
  double epsilon = 1e-3;
  bool center = true;
  bool scale = true;
  Initializer beta_initializer = initializers::zeros();
  Initializer gamma_initializer = initializers::ones();
  Regularizer beta_regularizer = {};
  Regularizer gamma_regularizer = {};
  Tensor mask = {};
  std::string name = {};
};
/// Normalises each group of an example's channels.
Tensor group_norm(const Scope& scope, const Tensor& x, const GroupNormOptions& options = {});

struct InstanceNormOptions {
  std::int64_t axis = -1;
  double epsilon = 1e-3;
  bool center = true;
  bool scale = true;
  Initializer beta_initializer = initializers::zeros();
  Initializer gamma_initializer = initializers::ones();
  Regularizer beta_regularizer = {};
  Regularizer gamma_regularizer = {};
  Tensor mask = {};
  std::string name = {};
};
/// Normalises each channel of each example.
Tensor instance_norm(const Scope& scope, const Tensor& x, const InstanceNormOptions& options = {});

struct VirtualBatchNormOptions {
  std::int64_t axis = -1;
  std::int64_t batch_axis = 0;
  double epsilon = 1e-3;
  bool center = true;
  bool scale = true;
  Initializer beta_initializer = initializers::zeros();
  Initializer gamma_initializer = initializers::ones();
  Regularizer beta_regularizer = {};
  Regularizer gamma_regularizer = {};
  Tensor reference = {};  ///< the default is on_reference_batch(scope, x)
  std::string name = {};
};
/// In every mode, normalises each example by the statistics of itself and a reference batch together, so that
/// its result does not depend on the rest of its batch.
Tensor virtual_batch_norm(const Scope& scope, const Tensor& x, const VirtualBatchNormOptions& options = {});

struct ReferenceBatchOptions {
  std::int64_t size = 64;  ///< in examples; an estimator refuses a smaller first batch
  std::string name = {};
};
/// Returns `x`, and stores the first training examples in a variable, as virtual_batch_norm()'s reference.
Tensor reference_batch(const Scope& scope, const Tensor& x, const ReferenceBatchOptions& options = {});
/// Computes `x` for the reference batch. Every input that `x` depends on must pass through reference_batch().
Tensor on_reference_batch(const Scope& scope, const Tensor& x);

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

struct RmsNormOptions {
  double epsilon = 1e-6;
  Initializer scale_initializer = initializers::ones();
  Regularizer scale_regularizer = {};
  std::string name = {};
};
/// Divides by the root mean square of the last axis, and multiplies by a learned scale.
Tensor rms_norm(const Scope& scope, const Tensor& x, const RmsNormOptions& options = {});

/// x * scale + offset.
Tensor rescaling(const Tensor& x, const Operand& scale, const Operand& offset = 0);
/// (x - mean) / sqrt(variance), for statistics that are known.
Tensor normalization(const Tensor& x, const Operand& mean, const Operand& variance);

}  // namespace lockstep::layers
