// The collectives for large gradients: through shared memory within a host, and asynchronous between hosts.
#pragma once

#include <memory>

#include "lockstep/detail/communicator.h"

namespace lockstep::detail::inline libcore {

/// A rank's position in the grid of hosts. If hosts run unequal numbers of ranks, each rank counts as a host.
struct Placement {
  Rank on_host;  ///< among the ranks that share this one's memory
  Rank host;

  /// The addends that one rank of this host holds, and those that some neighbouring hosts hold.
  RowRange rank_share(SumTree tree, int neighbour) const;
  RowRange host_share(SumTree tree, RowRange hosts) const;
  RowRange host_share(SumTree tree, int other) const { return host_share(tree, {other, other + 1}); }
  /// The terms that such a share is sent as, one for each of its largest subtrees.
  std::int64_t rank_terms(SumTree tree, int neighbour) const {
    return tree.subtree_count(rank_share(tree, neighbour));
  }
  std::int64_t host_terms(SumTree tree, RowRange hosts) const {
    return tree.subtree_count(host_share(tree, hosts));
  }
  std::int64_t host_terms(SumTree tree, int other) const { return host_terms(tree, {other, other + 1}); }
};

/// The range of a flattened tensor that one rank of a host owns. No two ranges share a cache line.
RowRange share_of(std::int64_t elements, Rank on_host);

/// A tensor, and this rank's share of it.
struct SharedTensor {
  std::byte* whole = nullptr;
  std::byte* share = nullptr;
  std::int64_t elements = 0;  ///< of `whole`
};

/// A tensor on its way up a SumTree. Each list has an entry for each of the largest subtrees of a share.
struct HostSum {
  std::span<std::byte* const> terms;   ///< this rank's, whole
  std::span<std::byte* const> shares;  ///< this rank's range of each of the host's
  std::int64_t elements = 0;
};

/// This rank's collectives so far: their number, the bytes contributed, and the time spent waiting.
struct Traffic {
  std::int64_t calls = 0, bytes = 0;
  double seconds = 0;
};

/// All ranks call the same methods in the same order.
class Exchange {
 public:
  virtual ~Exchange() = default;

  virtual Placement placement() const = 0;
  virtual Traffic traffic() const = 0;
  /// Guards a wait for other ranks that cannot be polled. The process exits if the returned handle lives
  /// longer than two deadlines. `operation` must be a literal.
  virtual std::shared_ptr<void> watch(const char* operation) = 0;

  // Collectives within a host. They are not called if a host has one rank.

  /// Memory that all ranks of the host see, or null on every host if one has no room for it.
  virtual std::shared_ptr<std::byte> allocate_on_host(std::size_t bytes) = 0;
  /// Waits for the host's ranks, and makes what they have written visible.
  virtual void barrier_on_host() = 0;
  /// Reduce-scatter: adds the terms of the host's ranks as far as `tree` allows.
  virtual void sum_on_host(std::span<const HostSum> tensors, DType dtype, SumTree tree) = 0;
  /// All-gather: fills each `whole` with the ranks' shares.
  virtual void gather_on_host(std::span<const SharedTensor> tensors, DType dtype) = 0;

  // Asynchronous collectives between hosts. The caller must not touch `data` until the matching finish().

  /// All-reduces in place among the ranks that have this rank's index on each host. `data` has `count` floats
  /// for each subtree of this host's share, and the result replaces the first. With `bfloat16`, the terms and
  /// the sums are sent as bfloat16.
  virtual void start_sum(float* data, std::int64_t count, SumTree tree, bool bfloat16, Stream stream) = 0;
  /// An all-gather among all ranks, in place: `data` already holds this rank's piece.
  virtual void start_gather(std::byte* data, Communicator::Counts sizes, Stream stream) = 0;
  /// Waits for the oldest unfinished start_sum() or start_gather().
  virtual void finish(Stream stream) = 0;
  /// Releases all `data` after an error. If a transfer was in flight, the ranks cannot communicate again.
  virtual void abandon() noexcept = 0;
};

}  // namespace lockstep::detail::inline libcore
