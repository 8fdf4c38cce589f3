// Moving rows of split tensors between ranks.
#pragma once

#include "lockstep/detail/node.h"

namespace lockstep::detail::inline libcore {

/// How a tensor with one batch axis is split: each rank holds the rows of its own examples.
class RowLayout {
 public:
  RowLayout(const Shape& global_shape, const BatchSplit& split);

  std::int64_t axis() const { return axis_; }
  RowRange rows_of(int rank) const;
  Dims row_counts() const;

 private:
  std::int64_t axis_, rows_per_example_;
  BatchSplit split_;
};

/// The whole tensor, from each rank's rows.
Tensor gather_rows(const Tensor& local, const RowLayout& layout);

/// An asynchronous gather_rows(). `whole` is the shape of the result.
Tensor start_gathering_rows(const Tensor& local, const RowLayout& layout);
Tensor finish_gathering_rows(const Tensor& started, const RowLayout& layout, Shape whole);

/// This rank's rows of a node whose batch rule is `moves_rows`, from its rows of the inputs.
Tensor move_rows(const Node& node, const Tensors& local_inputs, const BatchSplit& split, int rank);

}  // namespace lockstep::detail::inline libcore
