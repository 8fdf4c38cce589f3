#pragma once

#include <cstdint>
#include <optional>

#include "lockstep/ops.h"

namespace lockstep::layers {

template <class Size>
struct PoolingOptions {
  Size pool_size = 2;
  std::optional<Size> strides = {};  ///< defaults to pool_size
  Padding padding = Padding::valid;
};
using Pooling1dOptions = PoolingOptions<std::int64_t>;
using Pooling2dOptions = PoolingOptions<Size2d>;
using Pooling3dOptions = PoolingOptions<Size3d>;

Tensor max_pooling1d(const Tensor& x, const Pooling1dOptions& options = {});
Tensor max_pooling2d(const Tensor& x, const Pooling2dOptions& options = {});
Tensor max_pooling3d(const Tensor& x, const Pooling3dOptions& options = {});
Tensor average_pooling1d(const Tensor& x, const Pooling1dOptions& options = {});
Tensor average_pooling2d(const Tensor& x, const Pooling2dOptions& options = {});
Tensor average_pooling3d(const Tensor& x, const Pooling3dOptions& options = {});

// Global pooling is over all axes but the first and the last.

struct GlobalPoolingOptions {
  bool keepdims = false;
  Tensor mask = {};  ///< only for global_average_pooling()
};
Tensor global_max_pooling(const Tensor& x, const GlobalPoolingOptions& options = {});
Tensor global_average_pooling(const Tensor& x, const GlobalPoolingOptions& options = {});

}  // namespace lockstep::layers
