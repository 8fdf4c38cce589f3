#pragma once

#include <deque>
#include <vector>

#include "lockstep/detail/exchange.h"
#include "lockstep/shape.h"
#include "mpi_handles.h"
#include "wire_format.h"

namespace lockstep::detail::inline libdistributed {

/// Asynchronous all-reduces and all-gathers between hosts, done in the order of their starts. They progress
/// only in advance(). Pieces are small, so that a batch norm's few bytes never queue behind megabytes.
///
/// A sum is an all-to-all, a local sum along the tree, and an all-gather. That sends the fewest bytes. Unlike
/// MPI_Iallreduce, it also fixes the order of the terms and can send bfloat16.
class AsyncCollectives {
 public:
  /// `across` has one rank of each host.
  AsyncCollectives(const OwnedComm& all, const OwnedComm& across, const Placement& placement);
  AsyncCollectives(const AsyncCollectives&) = delete;
  AsyncCollectives& operator=(const AsyncCollectives&) = delete;
  ~AsyncCollectives();

  void start_sum(float* data, std::int64_t count, SumTree tree, WireFormat format);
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
    float* terms = nullptr;  ///< of a sum
    SumTree tree;
    std::int64_t most_terms = 1;  ///< of any host
    WireFormat format;
    std::byte* gathered = nullptr;
    Dims sizes;               ///< of a gather
    std::int64_t length = 0;  ///< the floats in a sum's term, or a gather's largest size
    std::int64_t sent = 0, arrived = 0;

    bool is_sum() const { return sizes.empty(); }
  };
  struct Buffers {
    std::vector<std::byte> data;  ///< to send, then to receive
    std::vector<int> layout;      ///< the counts and offsets of an all-to-all
  };
  /// A part of an operation. MPI sees only the piece's buffer, so the caller's memory may be freed any time.
  struct Piece {
    Operation* operation;
    std::int64_t first, length;
    Buffers buffers;
    MPI_Request request = MPI_REQUEST_NULL;
    bool scattering = false;
  };

  void send_piece(Operation& operation);
  void scatter_terms(Piece& piece);
  void all_gather_sums(Piece& piece);
  void all_gather_bytes(Piece& piece);
  static void deliver(const Piece& piece);
  std::int64_t floats_per_host(const Piece& piece) const;

  // Each kind of call has its own communicator, because the order among the kinds depends on timing.
  OwnedComm scatters_, sums_, gathers_;
  Placement placement_;
  std::int64_t piece_bytes_;
  std::deque<Operation> operations_;
  std::size_t next_operation_ = 0;  ///< the first operation that is not fully sent
  std::deque<Piece> pieces_;
  std::vector<Buffers> spare_buffers_;
  std::vector<float> widened_, own_sums_;
  SubtreeSums merged_;
  bool caller_waiting_ = false;
};

}  // namespace lockstep::detail::inline libdistributed
