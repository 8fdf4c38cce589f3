// Reductions. Over the batch axis they cover the rows of all ranks.
#pragma once

#include <cstdint>

#include "lockstep/tensor.h"

namespace lockstep {

Tensor sum(const Tensor& x);
Tensor sum(const Tensor& x, const Axes& axes, bool keep_dims = false);
Tensor mean(const Tensor& x);
Tensor mean(const Tensor& x, const Axes& axes, bool keep_dims = false);
Tensor max(const Tensor& x);
Tensor max(const Tensor& x, const Axes& axes, bool keep_dims = false);
Tensor min(const Tensor& x);
Tensor min(const Tensor& x, const Axes& axes, bool keep_dims = false);
Tensor any(const Tensor& x);
Tensor any(const Tensor& x, const Axes& axes, bool keep_dims = false);
Tensor all(const Tensor& x);
Tensor all(const Tensor& x, const Axes& axes, bool keep_dims = false);
/// The first index of the largest element, as int64.
Tensor argmax(const Tensor& x, std::int64_t axis = -1);
Tensor argmin(const Tensor& x, std::int64_t axis = -1);
/// The running sum along an axis, which includes each element itself. `reverse` starts at the end.
Tensor cumsum(const Tensor& x, std::int64_t axis, bool reverse = false);

/// Replaces each row by the mean of its group. A group is `size` consecutive rows of the global batch,
/// whichever ranks hold them, and the last one may be short.
Tensor row_group_mean(const Tensor& x, std::int64_t size);

struct Moments {
  Tensor mean;
  Tensor variance;  ///< biased: divided by the count
};
/// The mean and variance over `axes`. Both are float32 for a 16-bit `x`.
Moments moments(const Tensor& x, const Axes& axes, bool keep_dims = false);
/// Computes (x - mean) * scale + offset, as normalisation layers do. A 16-bit x takes float32 statistics.
Tensor normalize(const Tensor& x, const Tensor& mean, const Tensor& scale, const Tensor& offset);

}  // namespace lockstep
