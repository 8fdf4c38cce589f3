// What layers and estimators need to say to a graph, or learn from it, beyond the public ops.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "lockstep/tensor.h"

namespace lockstep::detail::inline libcore {

class Graph;

/// `ids` as int64. Running it fails on a value that is not an integer in [0, count).
Tensor checked_ids(const Tensor& ids, std::int64_t count);

/// An input whose values the graph takes for ids below `count`.
struct IdInput {
  std::string name;
  std::int64_t count;
};
/// Lets a data set be checked before a run, while a message can still name the row.
std::vector<IdInput> id_inputs(const Graph& graph);

/// minimum(x, limit), with a gradient of zero at the corner.
Tensor at_most(const Tensor& x, double limit);

/// Whether `x` is the result of normalize().
bool is_normalized(const Tensor& x);

/// The arguments of pad().
struct Padded {
  Tensor x;
  std::int64_t axis, before, after;
};
/// Empty unless `x` is a tensor among zeros, along an axis other than the batch's.
std::optional<Padded> as_padded(const Tensor& x);

/// The logits, if `x` is a softmax over its last axis; otherwise an empty Tensor.
Tensor softmax_logits(const Tensor& x);
/// The logits, if `x` is a sigmoid; otherwise an empty Tensor.
Tensor sigmoid_logits(const Tensor& x);

}  // namespace lockstep::detail::inline libcore
