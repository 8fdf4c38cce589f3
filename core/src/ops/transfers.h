// The ops that passes insert to move data between ranks and devices. They are never stored or differentiated.
#pragma once

#include "ops/common.h"

namespace lockstep::detail::inline libcore {

struct Collective : Rowwise {
  OpKind kind() const override { return OpKind::collective; }
};

/// The first term of each part, then the second of each, and so on.
Tensors term_by_term(const std::vector<Tensors>& parts);

/// One collective for all `parts`, which have one dtype. Each part has a term for each of the largest
/// subtrees of this rank's share of `tree`, or one unused term.
Tensors all_reduce(const std::vector<Tensors>& parts, Combiner combiner, SumTree tree);
/// Joins the ranks' `x` along axis 0. `rows` has each rank's length.
Tensor all_gather(const Tensor& x, Dims rows);
/// Sends consecutive rows of `x` to each rank, and concatenates the rows that it receives.
Tensor all_to_all(const Tensor& x, Dims rows_sent, Dims rows_received);

/// `x` in memory of its own, on the device where the node is placed.
Tensor transfer(const Tensor& x);
bool is_transfer(const Node& node);

}  // namespace lockstep::detail::inline libcore
