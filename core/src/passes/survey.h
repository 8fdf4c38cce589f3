// What `distribute` decides before it builds anything. It depends on the global graph alone, never on the
// rank, which is why all ranks make the same collectives.
#pragma once

#include <unordered_map>

#include "lockstep/detail/program.h"
#include "lockstep/detail/variable_store.h"

namespace lockstep::detail::inline libcore {

/// How the ranks compute a node.
enum class Way : std::uint8_t {
  replicated,          ///< each computes all of it
  split,               ///< each on its rows of the batch, as the batch rule says
  on_partial_sums,     ///< each on its terms of sums that are taken afterwards
  from_gathered_rows,  ///< a gradient that is larger than the rows that it is made of, so those travel
  on_shares,           ///< each rank of a host on its share of the elements
  reduces_shares,      ///< the same, for a sum or maximum of all elements
  on_table_rows,       ///< each on its rows of a partitioned table
  reduces_table_rows,  ///< the same, for a sum or maximum of all elements
  reads_table_rows,    ///< a look-up, to which each adds the rows that it has
};

struct Traits {
  int readers = 0;
  bool partial_sum = false;
  bool passed_on = false;      ///< a partial sum that its reader takes unreduced
  bool backward = false;       ///< it comes from the backward pass
  bool whole_batch = false;    ///< it has a batch axis, yet is whole on every rank by design
  bool urgent = false;         ///< work on the batch waits for it, other than through an assignment
  bool gradient = false;       ///< a large sum of the backward pass that is not urgent
  bool from_gradient = false;  ///< such a one, or element-wise work on it
  bool needed_whole = false;   ///< a reader cannot do with a share
  bool needed_by_all = false;  ///< rows of a table that are wanted elsewhere than where they were read
};

class Survey {
 public:
  /// Needs no batch size, and leaves the ways that depend on the layout of shared variables open.
  Survey(const Graph& graph, const Target& target, const VariableLayout& layout);
  void settle(std::int64_t batch);

  Way way(const Node& node) const { return of(node).way; }
  /// Of a node with a batch axis.
  BatchRule rule(const Node& node) const { return of(node).rule; }
  const Traits& traits(const Tensor& tensor) const {
    return of(Node::of(tensor)).outputs[Node::output_index(tensor)];
  }

 private:
  struct Entry {
    Way way = Way::replicated;
    BatchRule rule = BatchRule::rowwise;
    std::vector<Traits> outputs;
  };

  const Entry& of(const Node& node) const { return entries_.at(&node); }
  Traits& traits_of(const Tensor& tensor) {
    return entries_.at(&Node::of(tensor)).outputs[Node::output_index(tensor)];
  }

  void choose_way(const Node& node);
  std::optional<Way> table_way(const Node& node);
  void find_urgent();
  void find_gradients();
  bool is_large(const TensorType& type) const;
  bool can_be_shared_out(const Node& node) const;
  bool rows_are_cheaper(const Node& node, std::int64_t batch) const;
  void gather_rows_where_cheaper(const Tensor& gradient, std::int64_t batch);
  void share_out();
  void find_rows_needed_by_all();

  const Graph& graph_;
  const ExchangeOptions& exchange_;
  const VariableLayout& layout_;
  std::unordered_map<const Node*, Entry> entries_;
  std::set<std::pair<ValueId, std::int64_t>> table_ids_;  ///< ids into partitioned tables, and their rows
};

/// Whether an element of the result depends on the elements at its place alone.
bool is_elementwise(const Node& node);

}  // namespace lockstep::detail::inline libcore
