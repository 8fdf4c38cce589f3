#pragma once

#include <cstdint>

#include "lockstep/tensor.h"

namespace lockstep::detail::inline libcore {

class Graph;

/// Groups of consecutive rows of the global batch. Set either `count` or `size`, and leave the other 0.
struct VirtualBatches {
  std::int64_t count = 0, size = 0;

  /// Throws unless exactly one of `count` and `size` is positive.
  void check() const;
};

/// Replaces each row by the mean of its virtual batch. Any batch size works. With `count`, the virtual
/// batches are as equal as possible. With `size`, the last one may be short.
Tensor virtual_batch_mean(const Tensor& x, VirtualBatches batches);
/// Throws unless the batch divides evenly into the graph's virtual batches.
void require_whole_virtual_batches(const Graph& graph, std::int64_t batch);

/// The first rows of the global batch, starting over if it has too few. No gradient passes through.
Tensor first_rows(const Tensor& x, std::int64_t count);
/// Throws if a first batch of this size is too small for a reference batch of the graph.
void require_whole_reference_batches(const Graph& graph, std::int64_t batch);

}  // namespace lockstep::detail::inline libcore
