#pragma once

#include "lockstep/detail/ops/leaves.h"
#include "passes/row_exchange.h"
#include "passes/survey.h"

namespace lockstep::detail::inline libcore {

/// The forms in which this rank holds a tensor of the global graph.
struct Holding {
  Tensor whole;
  Tensor local;          ///< its rows of the batch
  Tensor partial;        ///< its term of a sum that is passed on
  Tensor share;          ///< its share on the host, flattened
  Tensor table_rows;     ///< its rows of a partitioned table
  bool pending = false;  ///< it waits for a collective that has not been placed yet
};

/// Gives a tensor in the form that is asked for, through a slice or a collective if need be.
class Holdings {
 public:
  Holdings(const Graph& graph, const Survey& survey, std::int64_t batch, const Target& target,
           const VariableLayout& layout);

  Holding& operator[](const Tensor& global) {
    return holdings_.at(&Node::of(global))[Node::output_index(global)];
  }
  bool any_pending(const Tensors& globals);

  Tensor whole(const Tensor& global);
  Tensor local(const Tensor& global);
  Tensor share(const Tensor& global);
  Tensor table_rows(const Tensor& global);

  RowLayout batch_layout(const Tensor& global) const { return {global.shape(), batch_, rank_.count}; }
  RowRange share_range(const Tensor& global) const;

  /// This rank's graph. Any outputs beyond those of the global one only keep publications alive.
  Graph results();
  /// Whether an update writes a share straight into the host's shared memory.
  bool writes_shared_memory() const { return writes_shared_memory_; }

 private:
  void hold_variable(const Node& node, const StoredValue& stored);
  void publish_what_is_ready();
  void detach_from(const std::set<std::string>& variables);

  const Graph& graph_;
  std::int64_t batch_;
  Rank rank_, on_host_;
  const VariableLayout& layout_;
  std::unordered_map<const Node*, std::vector<Holding>> holdings_;
  /// The updates of shared variables that some rank reads whole. They must wait until none does.
  std::vector<Update> unpublished_;
  std::set<std::string> by_publication_;
  Tensors publications_;
  bool writes_shared_memory_ = false;
};

}  // namespace lockstep::detail::inline libcore
