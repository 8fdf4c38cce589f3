#pragma once

#include <deque>
#include <vector>

#include "lockstep/shape.h"
#include "mpi_handles.h"
#include "wire_format.h"

namespace lockstep::detail::inline libdistributed {

/// Asynchronous all-reduces and all-gathers between hosts, done in the order of their starts. They progress
/// only in advance(). Pieces are small, so that a batch norm's few bytes never queue behind megabytes.
///
/// A sum is an all-to-all, a local sum in the order of the hosts, and an all-gather. That sends the fewest
/// bytes. Unlike MPI_Iallreduce, it also fixes the order of the terms and can send bfloat16.
class AsyncCollectives {
 public:
  /// `across` has one rank of each host.
  AsyncCollectives(const OwnedComm& all, const OwnedComm& across);
  AsyncCollectives(const AsyncCollectives&) = delete;
  AsyncCollectives& operator=(const AsyncCollectives&) = delete;
  ~AsyncCollectives();

  void start_sum(std::span<float> data, WireFormat format);
  void start_gather(std::byte* data, Communicator::Counts sizes);

  /// Makes progress without blocking. Returns whether anything happened.
  bool advance();
  /// Whether advance() has work left.
  bool busy() const { return !pieces_.empty() || next_operation_ < operations_.size(); }
  /// Allows more pieces in flight. Set it while the caller only waits.
  void set_caller_waiting(bool on) { caller_waiting_ = on; }

  /// Removes the oldest operation if it is complete. Returns whether it was.
  bool retire_oldest();
  /// Drops all operations. Returns whether there were any.
  bool abandon();

 private:
  struct Operation {
    std::span<float> terms;  ///< of a sum
    WireFormat format;
    std::byte* gathered = nullptr;
    Dims sizes;               ///< of a gather
    std::int64_t length = 0;  ///< a sum's number of terms, or a gather's largest size
    std::int64_t sent = 0, arrived = 0;

    bool is_sum() const { return sizes.empty(); }
  };
  /// A part of an operation. MPI sees only the piece's buffer, so the caller's memory may be freed any time.
  struct Piece {
    Operation* operation;
    std::int64_t first, length;
    std::vector<std::byte> buffer;  ///< the send buffer, then the receive buffer
    MPI_Request request = MPI_REQUEST_NULL;
    bool scattering = false;
  };

  void send_piece(Operation& operation);
  void scatter_terms(Piece& piece);
  void all_gather_sums(Piece& piece);
  void all_gather_bytes(Piece& piece);
  static void deliver(const Piece& piece);
  std::int64_t terms_per_host(const Piece& piece) const;

  // Each kind of call has its own communicator, because the order among the kinds depends on timing.
  OwnedComm scatters_, sums_, gathers_;
  std::int64_t piece_bytes_;
  std::deque<Operation> operations_;
  std::size_t next_operation_ = 0;  ///< the first operation that is not fully sent
  std::deque<Piece> pieces_;
  std::vector<std::vector<std::byte>> spare_buffers_;
  std::vector<float> own_sums_;
  bool caller_waiting_ = false;
};

}  // namespace lockstep::detail::inline libdistributed
