#pragma once

#include <memory>
#include <vector>

#include "lockstep/detail/exchange.h"
#include "polling_wait.h"

namespace lockstep::detail::inline libdistributed {

/// Collectives among the ranks of a host, through shared memory. Each rank writes to its own cache-sized
/// slot, and the others read the slot after a barrier. The slots are double-buffered, so the next write needs
/// no second barrier.
class HostWindow {
 public:
  static std::size_t bytes_for(int ranks);

  /// `memory` must be zeroed. `members` has the MPI_COMM_WORLD rank of each rank of the host.
  HostWindow(std::shared_ptr<std::byte> memory, const Placement& placement, std::vector<int> members);

  void barrier(PollingWait& wait);

  /// Whether the data is small enough for each rank to combine all terms itself, with only one barrier.
  bool suits_direct_all_reduce(std::int64_t bytes, SumTree tree) const;
  void all_reduce_directly(std::byte* data, std::int64_t items, Item item, SumTree tree, PollingWait& wait);

  // The range of `items` that `rank` owns, if the first `owners` ranks divide them. In reduce() and gather(),
  // a tensor's `elements` counts items.

  static RowRange share(std::int64_t items, int rank, int owners);
  void reduce(std::span<const HostSum> tensors, Item item, SumTree tree, int owners, PollingWait& wait);
  void gather(std::span<const SharedTensor> tensors, Item item, int owners, PollingWait& wait);

 private:
  /// The range of each share of a tensor that passes through the slots in one round.
  struct Segment {
    std::size_t tensor;
    std::int64_t elements;  ///< of the tensor
    std::int64_t first, items;
    std::int64_t place;  ///< in bytes
  };

  static RowRange within_whole(const Segment& segment, int rank, int owners);
  std::uint64_t& arrivals(int rank) const;
  std::byte* slot(int rank) const;
  /// The most terms that any rank of the host has.
  std::int64_t most_terms(SumTree tree) const;
  template <class Tensors, class Put, class Take>
  void in_rounds(const Tensors& tensors, Item item, int owners, std::int64_t room, PollingWait& wait,
                 const Put& put, const Take& take);

  std::shared_ptr<std::byte> memory_;
  Placement placement_;
  Rank on_host_;
  std::vector<int> members_;
  std::int64_t lane_bytes_;  ///< a slot has a lane for each reader
  std::uint64_t barriers_ = 0;
  int slot_set_ = 0;
  std::vector<Segment> round_;
  SubtreeSums sums_;
};

}  // namespace lockstep::detail::inline libdistributed
