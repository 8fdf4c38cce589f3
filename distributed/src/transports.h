#pragma once

#include <chrono>
#include <mutex>
#include <optional>

#include "host_window.h"
#include "progress_thread.h"

namespace lockstep::detail::inline libdistributed {

/// The transports among a communicator's ranks: MPI, shared memory and asynchronous. All ranks construct it.
class Transports {
 public:
  /// `host` has the ranks of `all` that share this rank's memory. They are neighbours in `all`.
  Transports(const OwnedComm& all, const OwnedComm& host, bool oversubscribed);

  const OwnedComm& all() const { return all_; }
  const OwnedComm& host() const { return host_; }
  /// The ranks that have this rank's index on each host, in the order of the hosts.
  const OwnedComm& across() const { return across_; }
  /// The MPI_COMM_WORLD ranks of the other members of all(), and of across().
  const std::vector<int>& others() const { return others_; }
  const std::vector<int>& others_across() const { return others_across_; }
  /// Translates a rank of all() to MPI_COMM_WORLD.
  int job_rank(int rank) const { return members_[rank]; }

  Placement placement() const;
  /// Null if each rank counts as a host.
  HostWindow* window() { return window_ ? &*window_ : nullptr; }
  /// These two exist only if there are several hosts.
  AsyncCollectives& collectives() { return *collectives_; }
  ProgressThread& progress_thread() { return *progress_thread_; }
  Traffic traffic() const { return traffic_; }

  void abandon() noexcept;

  /// The scope of one collective. A Call holds the MPI mutex, enforces the deadline, and counts the traffic.
  class Call : public PollingWait {
   public:
    /// `bytes` is empty for the continuation of a collective that is already counted.
    Call(Transports& transports, const char* operation, std::optional<std::int64_t> bytes);
    Call(const Call&) = delete;
    Call& operator=(const Call&) = delete;
    ~Call();

   private:
    Transports& transports_;
    std::scoped_lock<std::mutex> lock_;
    std::chrono::steady_clock::time_point start_;
  };

 private:
  const OwnedComm& all_;
  const OwnedComm& host_;
  bool oversubscribed_;
  std::optional<HostWindow> window_;
  OwnedComm across_;
  std::vector<int> members_, others_, others_across_;
  std::mutex mpi_mutex_;
  std::optional<AsyncCollectives> collectives_;
  std::optional<ProgressThread> progress_thread_;
  Traffic traffic_;
  bool out_of_step_ = false;
};

}  // namespace lockstep::detail::inline libdistributed
