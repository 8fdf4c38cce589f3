#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "lockstep/detail/sum_tree.h"
#include "lockstep/dtype.h"

namespace lockstep::detail::inline libcore {

class Backend;
class Exchange;

/// The queue of a device on which work is ordered. The host has none: its work is done on return.
struct Stream {
  Backend* device = nullptr;

  /// Copies within the memory of the stream's device. Does nothing if `from` is `to`.
  void copy(const std::byte* from, std::byte* to, std::size_t bytes) const;
};

/// A process's place in a job.
struct Rank {
  int index = 0;
  int count = 1;

  /// This rank's contiguous share of `size` rows, such as a table's. It may be empty.
  RowRange rows(std::int64_t size) const { return {first_row(index, size), first_row(index + 1, size)}; }

 private:
  std::int64_t first_row(std::int64_t rank, std::int64_t size) const {
    const std::int64_t spare = size % count;
    return rank * (size / count) + (rank < spare ? rank : spare);
  }
};

}  // namespace lockstep::detail::inline libcore

namespace lockstep {

/// The collectives among the ranks of a job. All ranks call the same ones in the same order, and a reduction
/// leaves the same bits on each. Counts are in elements and sizes in bytes, one entry per rank.
class Communicator {
 public:
  using Counts = std::span<const std::int64_t>;

  virtual ~Communicator() = default;

  /// The ranks of a host are neighbours, so that their rows are.
  virtual detail::Rank rank() const = 0;
  /// The number by which the user knows a rank.
  virtual int number_of(int rank) const { return rank; }
  /// The compute threads that this rank may use without crowding the others on its host.
  virtual int thread_share() const = 0;

  /// The fastest memory for collectives, for packing small tensors. Valid until the next call.
  virtual std::byte* staging(std::size_t bytes) = 0;

  /// Combines along `tree`, whose addends the ranks share. `data` has `count` elements for each of the
  /// largest subtrees of this rank's share, or unused room for one. The result replaces the first.
  virtual void all_reduce_tree(std::byte* data, std::int64_t count, detail::Item item, detail::SumTree tree,
                               detail::Stream stream) = 0;
  /// The same with one addend for each rank.
  void all_reduce(std::byte* data, std::int64_t count, DType dtype, detail::Combiner combiner,
                  detail::Stream stream) {
    all_reduce_tree(data, count, {dtype, combiner}, {rank().count}, stream);
  }
  virtual void all_gather(const std::byte* send, std::byte* receive, Counts sizes, detail::Stream stream) = 0;
  virtual void all_to_all(const std::byte* send, Counts send_sizes, std::byte* receive, Counts receive_sizes,
                          detail::Stream stream) = 0;
  virtual void broadcast(std::span<std::byte> data, int root, detail::Stream stream) = 0;

  /// Null if the communicator has no Exchange, as on one rank. Gradients then use all_reduce.
  virtual detail::Exchange* exchange() { return nullptr; }
};

}  // namespace lockstep
