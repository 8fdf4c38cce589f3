#pragma once

#include <deque>
#include <vector>

#include "lockstep/shape.h"
#include "mpi_handles.h"
#include "wire_format.h"

namespace lockstep::detail::inline libdistributed {

/// Sums and gathers between hosts that go on while the caller computes, in the order of their starts. They
/// move only in advance(), and in small pieces, so that a batch norm's few bytes never queue behind
/// megabytes.
///
/// A sum is an all-to-all, a local sum in the order of the hosts, and an all-gather. That sends the fewest
/// bytes, and unlike MPI_Iallreduce it fixes the order and can carry bfloat16.
class Courier {
 public:
  /// `across` has one rank of each host.
  Courier(const OwnedComm& all, const OwnedComm& across);
  Courier(const Courier&) = delete;
  Courier& operator=(const Courier&) = delete;
  ~Courier();

  void start_sum(std::span<float> data, WireFormat format);
  void start_gather(std::byte* data, Communicator::Counts sizes);

  /// Does what can be done without waiting, and returns whether that was anything.
  bool advance();
  /// Whether advance() has work left.
  bool busy() const { return !pieces_.empty() || next_job_ < jobs_.size(); }
  /// Lets more pieces travel at once, for when the caller has nothing else to do.
  void hurry(bool on) { hurried_ = on; }

  /// Forgets the oldest job if it is complete, and says so.
  bool retire_oldest();
  /// Forgets all jobs, and returns whether there were any.
  bool abandon();

 private:
  struct Job {
    std::span<float> terms;  ///< of a sum
    WireFormat format;
    std::byte* gathered = nullptr;
    Dims sizes;               ///< of a gather
    std::int64_t length = 0;  ///< the terms, or the most bytes of any rank
    std::int64_t sent = 0, arrived = 0;

    bool is_sum() const { return sizes.empty(); }
  };
  /// MPI sees only its buffer, so a job's memory may go at any time.
  struct Piece {
    Job* job;
    std::int64_t first, length;
    std::vector<std::byte> buffer;  ///< what leaves, then what arrives
    MPI_Request request = MPI_REQUEST_NULL;
    bool scattering = false;
  };

  void send_piece(Job& job);
  void scatter_terms(Piece& piece);
  void share_sums(Piece& piece);
  void share_bytes(Piece& piece);
  static void deliver(const Piece& piece);
  std::int64_t terms_per_host(const Piece& piece) const;

  // Each kind of call has a communicator, because their order among each other depends on timing.
  OwnedComm scatters_, sums_, gathers_;
  std::int64_t piece_bytes_;
  std::deque<Job> jobs_;
  std::size_t next_job_ = 0;  ///< the first that has not been sent in full
  std::deque<Piece> pieces_;
  std::vector<std::vector<std::byte>> spare_buffers_;
  std::vector<float> own_sums_;
  bool hurried_ = false;
};

}  // namespace lockstep::detail::inline libdistributed
