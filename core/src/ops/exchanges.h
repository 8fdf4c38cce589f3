// The ops by which a plan calls its communicator's Exchange. Like those of transfers.h, passes insert them.
#pragma once

#include <optional>

#include "lockstep/detail/node.h"

namespace lockstep::detail::inline libcore {

/// This rank's share of the host's sum of each tensor. They have one dtype.
Tensors sum_on_host(const Tensors& tensors, Rank on_host);
/// The tensor of which the host's ranks have the shares.
Tensor gather_on_host(const Tensor& share, const Shape& shape);

// A start gives a buffer that nothing but its finish may read. Finishes must come in the order of the starts.

Tensor start_sum(const Tensors& parts, bool bfloat16);
/// Joins the ranks' `x` along axis 0. `rows` has each rank's length.
Tensor start_gather(const Tensor& x, const Dims& rows);
/// Waits for the buffer, and cuts it into tensors of these shapes.
Tensors finish(const Tensor& started, const std::vector<Shape>& shapes);

/// Writes each of `shares` into its variable in the host's shared memory, once no rank reads the old values,
/// and waits until all ranks have. The result is empty, and must be kept in the graph.
Tensor publish(const Tensors& variables, const Tensors& shares);
/// No node may be moved across such a one.
bool is_publication(const Node& node);

/// What this rank gives to a collective node, or nothing if the node only waits for an earlier one.
std::optional<std::int64_t> bytes_given(const Node& collective);

}  // namespace lockstep::detail::inline libcore
