#pragma once

#include <vector>

#include "lockstep/detail/threads.h"
#include "mpi_handles.h"
#include "staging.h"

namespace lockstep::detail {

class MpiCommunicator final : public Communicator {
 public:
  /// MPI counts in `int`, so anything longer than `piece_bytes` travels in pieces.
  explicit MpiCommunicator(MPI_Comm ranks, std::int64_t piece_bytes = std::int64_t{1} << 30);

  Rank rank() const override { return comm_.rank(); }
  int thread_share() const override { return threads_; }
  const Host& host() const { return host_; }

  std::byte* staging(std::size_t bytes) override { return staging_.reserve(bytes); }

  void all_reduce(std::byte* data, std::int64_t count, DType dtype, Combiner combiner, Stream) override;
  void reduce_scatter(const std::byte* send, std::byte* receive, Counts counts, DType dtype, Stream) override;
  void all_gather(const std::byte* send, std::byte* receive, Counts sizes, Stream) override;
  void all_to_all(const std::byte* send, Counts send_sizes, std::byte* receive, Counts receive_sizes,
                  Stream) override;
  void broadcast(std::span<std::byte> data, int root, Stream) override;

 private:
  MPI_Comm handle() const;
  void expect_one_per_rank(Counts counts) const;
  /// Fills `counts_` and `offsets_`, unless the items together exceed one piece.
  bool fit_in_one_piece(Counts counts, std::int64_t item_bytes);
  /// Calls `transfer(byte offset, items)` for each piece.
  template <class Transfer>
  void in_pieces(std::int64_t items, std::int64_t item_bytes, const Transfer& transfer) const;

  OwnedComm comm_;
  std::int64_t piece_bytes_;
  Host host_;
  int threads_;
  Staging staging_;
  // Kept between calls, so that a collective allocates nothing.
  std::vector<int> counts_, offsets_;
  std::vector<MPI_Request> requests_;
};

}  // namespace lockstep::detail
