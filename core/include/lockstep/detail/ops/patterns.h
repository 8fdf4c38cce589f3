// Ops and graph queries that layers and estimators need beyond the public ops.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "lockstep/tensor.h"

namespace lockstep::detail::inline libcore {

class Graph;
struct Node;

/// `ids` as int64. The graph fails at run time on a value that is not an integer in [0, count).
Tensor checked_ids(const Tensor& ids, std::int64_t count);

/// Whether `x` is the result of checked_ids() with a count of 2.
bool is_checked_flag(const Tensor& x);

/// An input whose values the graph uses as ids in [0, count).
struct IdInput {
  std::string name;
  std::int64_t count;
};
/// The id inputs of a graph. With them a data set is checked before a run, when a message can name the row.
std::vector<IdInput> id_inputs(const Graph& graph);

/// Whether a row of the node's results depends on that row of its inputs alone, and neither on the row's
/// place nor on the batch size.
bool treats_rows_alike(const Node& node);

/// minimum(relu(x), cap). The gradient is zero at both corners, as in Keras, and a NaN stays one.
Tensor capped_relu(const Tensor& x, double cap);

/// Whether `x` is the result of normalize().
bool is_normalized(const Tensor& x);

struct Padded {
  Tensor x;
  std::int64_t axis, before, after;
};
/// The arguments of the pad() that made `x`. Empty if no pad() made it, or if it pads the batch axis.
std::optional<Padded> as_padded(const Tensor& x);

/// The logits, if `x` is a softmax over its last axis; otherwise an empty Tensor.
Tensor softmax_logits(const Tensor& x);
/// The logits, if `x` is a sigmoid; otherwise an empty Tensor.
Tensor sigmoid_logits(const Tensor& x);

}  // namespace lockstep::detail::inline libcore
