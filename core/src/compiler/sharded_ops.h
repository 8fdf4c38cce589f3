// Nodes that a rank computes on a part of their tensors other than its rows of the batch: on its share of a
// gradient, or on its rows of a partitioned table.
#pragma once

#include "compiler/local_tensors.h"

namespace lockstep::detail::inline libcore {

/// Computes an element-wise node on this rank's share.
Tensor on_shares(const Node& node, LocalTensors& locals);

/// Computes this rank's rows of a node whose strategy is `on_table_rows`.
Tensor on_table_rows(const Node& node, LocalTensors& locals, Rank rank);

/// The result of a look-up in a partitioned table, with zeros for the rows that other ranks hold.
Tensor own_rows_looked_up(const Node& node, LocalTensors& locals, Rank rank);

/// The node's sum or maximum, over all of `part`.
Tensor reduce_part(const Node& node, const Tensor& part);

}  // namespace lockstep::detail::inline libcore
