#pragma once

#include <memory>
#include <vector>

#include "combine.h"
#include "lockstep/detail/exchange.h"
#include "waiter.h"

namespace lockstep::detail::inline libdistributed {

/// Collectives among the ranks of a host, through memory that they share. Each rank writes to a slot of its
/// own, small enough to stay in the cache, and the others read that after a barrier. Two sets of slots take
/// turns, so that no second barrier is needed before the next write.
class HostWindow {
 public:
  static std::size_t bytes_for(int ranks);

  /// `memory` is zeroed. `members` has the number in the job of each rank of the host.
  HostWindow(std::shared_ptr<std::byte> memory, Rank on_host, std::vector<int> members);

  void barrier(Waiter& waiter);

  /// Whether each rank may as well combine all terms itself, which takes one barrier.
  bool suits_direct_all_reduce(std::int64_t bytes) const;
  void all_reduce_directly(std::byte* data, std::int64_t items, Item item, Waiter& waiter);

  // The first `owners` ranks have the shares, and `SharedOut::elements` counts items. A share may lie in
  // its whole.

  static RowRange share(std::int64_t items, int rank, int owners);
  void reduce(std::span<const SharedOut> tensors, Item item, int owners, Waiter& waiter);
  void gather(std::span<const SharedOut> tensors, Item item, int owners, Waiter& waiter);

 private:
  /// The same stretch of every share of a tensor, as it passes through the slots in one round.
  struct Stretch {
    const SharedOut* tensor;
    std::int64_t first, items;
    std::int64_t place;  ///< in bytes
  };

  static RowRange within_whole(const Stretch& stretch, int rank, int owners);
  std::uint64_t& arrivals(int rank) const;
  std::byte* slot(int rank) const;
  template <class Put, class Take>
  void in_rounds(std::span<const SharedOut> tensors, Item item, int owners, std::int64_t room, Waiter& waiter,
                 const Put& put, const Take& take);

  std::shared_ptr<std::byte> memory_;
  Rank on_host_;
  std::vector<int> members_;
  std::int64_t lane_bytes_;  ///< a slot has a lane for each reader
  std::uint64_t barriers_ = 0;
  int turn_ = 0;
  std::vector<Stretch> round_;
};

}  // namespace lockstep::detail::inline libdistributed
