#pragma once

#include <utility>

#include "compiler/row_exchange.h"
#include "compiler/sharding.h"
#include "lockstep/detail/ops/leaves.h"

namespace lockstep::detail::inline libcore {

/// The forms in which this rank holds one tensor of the global graph. Any of them may be empty.
struct LocalTensor {
  Tensor whole;
  Tensor local;          ///< this rank's rows of the batch
  Tensors partial;       ///< this rank's terms of a sum that is not reduced yet
  Tensor share;          ///< this rank's share of the flattened tensor, within its host
  Tensor table_rows;     ///< this rank's rows of a partitioned table
  bool pending = false;  ///< waits for a collective that is not in the graph yet
};

/// Maps global tensors to their local forms. A missing form is derived by a slice or a collective.
class LocalTensors {
 public:
  LocalTensors(const Graph& graph, const ShardingPlan& sharding, const BatchSplit& split,
               const Target& target, const VariableLayout& layout);

  LocalTensor& operator[](const Tensor& global) {
    return locals_.at(&Node::of(global))[Node::output_index(global)];
  }
  bool any_pending(const Tensors& globals);
  /// Says that the collective of a pending tensor is in the graph.
  void settle(const Tensor& global);
  /// The tensors that have settled since the last call.
  Tensors take_settled() { return std::exchange(settled_, {}); }

  Tensor whole(const Tensor& global);
  Tensor local(const Tensor& global);
  Tensor share(const Tensor& global);
  Tensor table_rows(const Tensor& global);

  RowLayout batch_layout(const Tensor& global) const { return {global.shape(), split_}; }
  RowRange share_range(const Tensor& global) const;

  /// This rank's graph. Any outputs beyond those of the global one only keep publications alive.
  Graph results();
  /// Whether an update writes a share straight into the host's shared memory.
  bool writes_shared_memory() const { return writes_shared_memory_; }

 private:
  void add_variable(const Node& node, const StoredValue& stored);
  void publish_ready_updates();
  void detach_from(const std::set<std::string>& variables);

  const Graph& graph_;
  BatchSplit split_;
  Rank rank_, on_host_;
  const VariableLayout& layout_;
  std::unordered_map<const Node*, std::vector<LocalTensor>> locals_;
  /// Updates of shared variables that some rank reads whole. Each is published after the last such read.
  std::vector<Update> unpublished_;
  std::set<std::string> by_publication_;
  Tensors publications_, settled_;
  bool writes_shared_memory_ = false;
};

}  // namespace lockstep::detail::inline libcore
