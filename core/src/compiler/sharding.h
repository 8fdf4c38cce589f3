// The sharding decisions that `distribute` makes before it builds a graph. They depend only on the global
// graph, never on the rank, so all ranks make the same collectives.
#pragma once

#include <unordered_map>

#include "lockstep/detail/program.h"
#include "lockstep/detail/variable_store.h"

namespace lockstep::detail::inline libcore {

/// How the ranks compute a node.
enum class Strategy : std::uint8_t {
  replicated,          ///< each rank computes the whole node
  split,               ///< each rank computes its rows of the batch, by the batch rule
  on_partial_sums,     ///< each rank computes on its own terms, which are summed later
  from_gathered_rows,  ///< a gradient is larger than its inputs, so the inputs are gathered instead
  on_shares,           ///< each rank of a host computes its share of the elements
  reduces_shares,      ///< a sum or maximum of all elements, from the ranks' shares
  on_table_rows,       ///< each rank computes its rows of a partitioned table
  reduces_table_rows,  ///< a sum or maximum of all elements, from the ranks' table rows
  reads_table_rows,    ///< a look-up in a partitioned table; each rank contributes its own rows
};

struct TensorTraits {
  int readers = 0;
  bool partial_sum = false;
  bool stays_partial = false;  ///< a partial sum that its reader takes unreduced
  bool backward = false;       ///< comes from the backward pass
  bool whole_batch = false;    ///< has a batch axis, but is whole on every rank by design
  bool urgent = false;         ///< work on the batch waits for this tensor, other than through an assignment
  bool gradient = false;       ///< a large sum of the backward pass that is not urgent
  bool from_gradient = false;  ///< a gradient, or the result of element-wise work on one
  bool needed_whole = false;   ///< some reader needs more than a share
  bool needed_by_all = false;  ///< table rows that other ranks than their owner need
};

class ShardingPlan {
 public:
  /// Makes the decisions that need neither the batch size nor the shared variables. finalize() does the rest.
  ShardingPlan(const Graph& graph, const Target& target, const VariableLayout& layout, bool has_fixed_order);
  void finalize(std::int64_t batch);

  Strategy strategy(const Node& node) const { return of(node).strategy; }
  /// The batch rule of a node that has a batch axis.
  BatchRule rule(const Node& node) const { return of(node).rule; }
  const TensorTraits& traits(const Tensor& tensor) const {
    return of(Node::of(tensor)).outputs[Node::output_index(tensor)];
  }

 private:
  struct Entry {
    Strategy strategy = Strategy::replicated;
    BatchRule rule = BatchRule::rowwise;
    std::vector<TensorTraits> outputs;
  };

  const Entry& of(const Node& node) const { return entries_.at(&node); }
  TensorTraits& traits_of(const Tensor& tensor) {
    return entries_.at(&Node::of(tensor)).outputs[Node::output_index(tensor)];
  }

  void choose_strategy(const Node& node);
  std::optional<Strategy> table_strategy(const Node& node);
  void find_urgent();
  void find_gradients();
  bool is_large(const TensorType& type) const;
  bool can_be_sharded(const Node& node) const;
  bool rows_are_cheaper(const Node& node, std::int64_t batch) const;
  void gather_rows_where_cheaper(const Tensor& gradient, std::int64_t batch);
  void shard_within_host();
  void find_rows_needed_by_all();

  const Graph& graph_;
  const ExchangeOptions& exchange_;
  const VariableLayout& layout_;
  bool has_fixed_order_;
  std::unordered_map<const Node*, Entry> entries_;
  std::set<std::pair<ValueId, std::int64_t>> table_ids_;  ///< partitioned tables' ids and row counts
};

/// Whether an element of the result depends on the elements at its place alone.
bool is_elementwise(const Node& node);

}  // namespace lockstep::detail::inline libcore
