#pragma once

#include <vector>

#include "across_hosts.h"
#include "lockstep/detail/threads.h"
#include "mpi_exchange.h"
#include "staging.h"

namespace lockstep::detail::inline libdistributed {

struct MpiOptions {
  /// MPI counts in `int`, so anything longer travels in pieces.
  std::int64_t piece_bytes = std::int64_t{1} << 30;
  /// Ranks share memory only if their numbers are equal. This lets one machine simulate several hosts.
  int part_of_host = 0;
};

/// Each collective is nonblocking and polled by a PollingWait, so that it has a deadline and does not spin.
class MpiCommunicator final : public Communicator {
 public:
  explicit MpiCommunicator(MPI_Comm ranks, const MpiOptions& options = {});

  Rank rank() const override { return comm_.rank(); }
  int number_of(int rank) const override { return numbers_[rank]; }
  int thread_share() const override { return threads_; }
  const Host& host() const { return host_; }

  std::byte* staging(std::size_t bytes) override { return staging_.reserve(bytes); }

  void all_reduce_tree(std::byte* data, std::int64_t count, Item item, SumTree tree, Stream) override;
  void all_gather(const std::byte* send, std::byte* receive, Counts sizes, Stream) override;
  void all_to_all(const std::byte* send, Counts send_sizes, std::byte* receive, Counts receive_sizes,
                  Stream) override;
  void broadcast(std::span<std::byte> data, int root, Stream) override;

  Exchange* exchange() override { return rank().count > 1 ? &exchange_ : nullptr; }

 private:
  void broadcast_in_pieces(std::span<std::byte> data, int root, PollingWait& wait);
  /// Completes `request_`, which `call` has started among all ranks.
  void await(int status, std::string_view call, PollingWait& wait);
  /// Fills `counts_` and `offsets_`, unless the sizes together exceed one piece.
  bool fit_in_one_piece(Counts sizes);
  /// Calls `transfer(offset, bytes)` for each piece.
  template <class Transfer>
  void in_pieces(std::int64_t bytes, const Transfer& transfer) const;

  OwnedComm given_, machine_, neighbours_;
  OwnedComm comm_;            ///< the given ranks, host by host
  std::vector<int> numbers_;  ///< of those ranks in `given_`
  std::int64_t piece_bytes_;
  Host host_;
  int threads_;
  Transports transports_;
  MpiExchange exchange_{transports_};
  AcrossHosts across_{transports_, piece_bytes_};
  Staging staging_, host_terms_;
  // Kept between calls, so that a collective allocates nothing.
  std::vector<int> counts_, offsets_;
  std::vector<std::byte*> addresses_;
  MPI_Request request_ = MPI_REQUEST_NULL;
  std::vector<std::pair<int, MPI_Request>> peer_requests_;  ///< all_to_all's requests, with their peers
};

}  // namespace lockstep::detail::inline libdistributed
