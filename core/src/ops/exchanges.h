// The ops that call the communicator's Exchange. Only passes insert them.
#pragma once

#include <optional>
#include <vector>

#include "lockstep/detail/exchange.h"
#include "lockstep/detail/node.h"

namespace lockstep::detail::inline libcore {

/// From this rank's terms of each tensor, its share of each of the host's terms. The tensors have one dtype.
std::vector<Tensors> sum_on_host(const std::vector<Tensors>& tensors, SumTree tree,
                                 const Placement& placement);
/// Joins the shares of the host's ranks into the whole tensor.
Tensor gather_on_host(const Tensor& share, const Shape& shape);

// Starts an all-reduce. Only finish() may read the result, and finishes come in the order of the starts.

Tensor start_sum(const std::vector<Tensors>& parts, SumTree tree, bool bfloat16);
/// Joins the ranks' `x` along axis 0. `rows` has each rank's length.
Tensor start_gather(const Tensor& x, const Dims& rows);
/// Waits for the buffer, and cuts it into tensors of these shapes.
Tensors finish(const Tensor& started, const std::vector<Shape>& shapes);

/// Writes each of `shares` into its variable in the host's shared memory, once no rank reads the old values,
/// and waits until all ranks have. The result is empty, and must be kept in the graph.
Tensor publish(const Tensors& variables, const Tensors& shares);
/// Whether publish() made the node. No node may be moved across a publication.
bool is_publication(const Node& node);

/// The bytes that this rank contributes to a collective. Empty if the node only waits for an earlier one.
std::optional<std::int64_t> bytes_contributed(const Node& collective);

}  // namespace lockstep::detail::inline libcore
