#pragma once

#include <vector>

#include "staging.h"
#include "transports.h"

namespace lockstep::detail::inline libdistributed {

/// The blocking all-reduce among the ranks that have one index on each host. MPI only carries the terms. Its
/// own reductions would add them in an order that depends on the hosts.
class AcrossHosts {
 public:
  AcrossHosts(Transports& transports, std::int64_t piece_bytes)
      : transports_(transports), piece_bytes_(piece_bytes) {}

  /// `data` has `items` for each subtree of this host's share of `tree`. The result replaces the first.
  void all_reduce(std::byte* data, std::int64_t items, Item item, SumTree tree, PollingWait& wait);

 private:
  /// A range of the items of each of this host's terms.
  struct Piece {
    std::byte* data;
    std::int64_t stride, items;
    Item item;
    SumTree tree;

    std::int64_t bytes() const { return items * item.bytes(); }
  };

  void gather_terms(const Piece& piece, PollingWait& wait);
  void double_recursively(const Piece& piece, RowRange hosts, std::byte* own, PollingWait& wait);
  void scatter_terms(const Piece& piece, PollingWait& wait);

  /// Copies a range of the bytes of each own term to `to`, one after another.
  void pack(const Piece& piece, RowRange bytes, std::byte* to) const;
  /// Merges the terms of all hosts, which lie one after another.
  void merge_all(const Piece& piece, const std::byte* terms, std::int64_t items, std::byte* result);

  struct Layout {
    std::vector<int> counts, offsets;
    /// Returns the total.
    std::int64_t set(int hosts, const auto& bytes_of);
  };

  Transports& transports_;
  std::int64_t piece_bytes_;
  // Kept between calls, so that a collective allocates nothing.
  Staging sent_, received_, merged_;
  Layout sending_, receiving_;
  SubtreeSums sums_;
};

}  // namespace lockstep::detail::inline libdistributed
