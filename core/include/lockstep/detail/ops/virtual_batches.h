#pragma once

#include <cstdint>

#include "lockstep/tensor.h"

namespace lockstep::detail::inline libcore {

class Graph;

/// Runs of consecutive rows of the global batch, by their number or by their size. The other field is 0.
struct VirtualBatches {
  std::int64_t count = 0, size = 0;

  /// Throws unless exactly one is positive.
  void check() const;
};

/// Replaces each row by the mean of its virtual batch. Any batch size will do: by count the virtual batches
/// are then as even as they can be, and by size the last is short.
Tensor virtual_batch_mean(const Tensor& x, VirtualBatches batches);
/// Throws unless every virtual batch of the graph is whole at this batch size.
void require_whole_virtual_batches(const Graph& graph, std::int64_t batch);

/// The first rows of the global batch, starting over if it has too few. No gradient passes through.
Tensor first_rows(const Tensor& x, std::int64_t count);
/// Throws if a first batch of this size is too small for a reference batch of the graph.
void require_whole_reference_batches(const Graph& graph, std::int64_t batch);

}  // namespace lockstep::detail::inline libcore
