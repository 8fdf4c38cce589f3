// The collectives that large gradients take: through shared memory within a host, and in the background
// between hosts.
#pragma once

#include <memory>

#include "lockstep/detail/communicator.h"

namespace lockstep::detail::inline libcore {

/// A rank's place among hosts that all run as many ranks. Where they do not, each rank counts as a host.
struct Placement {
  Rank on_host;  ///< among the ranks that share this one's memory
  Rank host;
};

/// The elements of a flattened tensor for which one rank of a host answers. No two share a cache line.
RowRange share_of(std::int64_t elements, Rank on_host);

/// A tensor, and this rank's share of it.
struct SharedOut {
  std::byte* whole = nullptr;
  std::byte* share = nullptr;
  std::int64_t elements = 0;  ///< of the whole
};

/// What this rank has given to collectives so far, and how long it has waited in them.
struct Traffic {
  std::int64_t calls = 0, bytes = 0;
  double seconds = 0;
};

/// All ranks call the same methods in the same order, and sums are taken in an order that the placement
/// fixes.
class Exchange {
 public:
  virtual ~Exchange() = default;

  virtual Placement placement() const = 0;
  virtual Traffic traffic() const = 0;
  /// Ends the process if the result outlives two deadlines. It is for a wait on other ranks that cannot be
  /// polled. `operation` must be a literal.
  virtual std::shared_ptr<void> watch(const char* operation) = 0;

  // Within a host. None is called where a host has one rank.

  /// Memory that all ranks of the host see, or null on every host if one has no room for it.
  virtual std::shared_ptr<std::byte> allocate_on_host(std::size_t bytes) = 0;
  /// Waits for the host's ranks, and makes what they have written visible.
  virtual void barrier_on_host() = 0;
  /// Sets each `share` to that part of the sum of the ranks' `whole`.
  virtual void sum_on_host(std::span<const SharedOut> tensors, DType dtype) = 0;
  /// Fills each `whole` with the ranks' shares.
  virtual void gather_on_host(std::span<const SharedOut> tensors, DType dtype) = 0;

  // Between hosts, while the caller computes. `data` is the exchange's from the start until its finish().

  /// Sums in place with the ranks that have this one's place on the other hosts. With `bfloat16` the terms
  /// and the sums travel in that type.
  virtual void start_sum(std::span<float> data, bool bfloat16, Stream stream) = 0;
  /// An all-gather among all ranks, in place: `data` already holds this rank's piece.
  virtual void start_gather(std::byte* data, Communicator::Counts sizes, Stream stream) = 0;
  /// Waits for the oldest of those that have not been finished.
  virtual void finish(Stream stream) = 0;
  /// After an error: lets go of all `data`. If there was any, the ranks are out of step for good.
  virtual void abandon() noexcept = 0;
};

}  // namespace lockstep::detail::inline libcore
