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
class Courier {
 public:
  /// `across` has one rank of each host.
  Courier(const OwnedComm& all, const OwnedComm& across);
  Courier(const Courier&) = delete;
  Courier& operator=(const Courier&) = delete;
  ~Courier();

  void start_sum(std::span<float> data, WireFormat format);
  void start_gather(std::byte* data, Communicator::Counts sizes);

  /// Makes progress without blocking. Returns whether anything happened.
  bool advance();
  /// Whether advance() has work left.
  bool busy() const { return !pieces_.empty() || next_job_ < jobs_.size(); }
  /// Allows more pieces in flight. Set it while the caller only waits.
  void hurry(bool on) { hurried_ = on; }

  /// Removes the oldest operation if it is complete. Returns whether it was.
  bool retire_oldest();
  /// Drops all operations. Returns whether there were any.
  bool abandon();

 private:
  struct Job {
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
    Job* job;
    std::int64_t first, length;
    std::vector<std::byte> buffer;  ///< the send buffer, then the receive buffer
    MPI_Request request = MPI_REQUEST_NULL;
    bool scattering = false;
  };

  void send_piece(Job& job);
  void scatter_terms(Piece& piece);
  void share_sums(Piece& piece);
  void share_bytes(Piece& piece);
  static void deliver(const Piece& piece);
  std::int64_t terms_per_host(const Piece& piece) const;

  // Each kind of call has its own communicator, because the order among the kinds depends on timing.
  OwnedComm scatters_, sums_, gathers_;
  std::int64_t piece_bytes_;
  std::deque<Job> jobs_;
  std::size_t next_job_ = 0;  ///< the first operation that is not fully sent
  std::deque<Piece> pieces_;
  std::vector<std::vector<std::byte>> spare_buffers_;
  std::vector<float> own_sums_;
  bool hurried_ = false;
};

}  // namespace lockstep::detail::inline libdistributed
