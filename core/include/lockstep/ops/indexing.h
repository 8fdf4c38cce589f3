// The ops that read, write and order by position. A position outside its axis is an error when the op runs.
#pragma once

#include <cstdint>

#include "lockstep/tensor.h"

namespace lockstep {

/// The rows of `table` that the integers `ids` name.
Tensor gather(const Tensor& table, const Tensor& ids);
/// Adds a last axis of `count` zeros, with a one at each id.
Tensor one_hot(const Tensor& ids, std::int64_t count, DType dtype = DType::float32);

// In these three, `ids` has as many axes as `x`, and holds positions along `axis`. Its other axes broadcast.

/// For a matrix and an axis of 1, result[i][j] = x[i][ids[i][j]].
Tensor take_along_axis(const Tensor& x, const Tensor& ids, std::int64_t axis);
/// `x` with x[i][ids[i][j]] = updates[i][j]. Of several updates for one position, the last one stays.
Tensor scatter(const Tensor& x, const Tensor& ids, const Tensor& updates, std::int64_t axis);
/// `x` with x[i][ids[i][j]] += updates[i][j].
Tensor scatter_add(const Tensor& x, const Tensor& ids, const Tensor& updates, std::int64_t axis);

// Equal elements keep their order, and NaN counts as the largest. Positions are int64.

Tensor sort(const Tensor& x, std::int64_t axis = -1, bool descending = false);
Tensor argsort(const Tensor& x, std::int64_t axis = -1, bool descending = false);

struct TopK {
  Tensor values, indices;
};
/// The `k` largest elements along an axis, the largest first.
TopK top_k(const Tensor& x, std::int64_t k, std::int64_t axis = -1);

}  // namespace lockstep
