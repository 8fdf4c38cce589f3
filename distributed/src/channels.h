#pragma once

#include <chrono>
#include <mutex>
#include <optional>

#include "host_window.h"
#include "poller.h"

namespace lockstep::detail::inline libdistributed {

/// The transports among a communicator's ranks: MPI, shared memory and asynchronous. All ranks construct it.
class Channels {
 public:
  /// `host` has the ranks of `all` that share this rank's memory.
  Channels(const OwnedComm& all, const OwnedComm& host, bool crowded);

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
  Courier& courier() { return *courier_; }
  Poller& poller() { return *poller_; }
  Traffic traffic() const { return traffic_; }

  void abandon() noexcept;

  /// The scope of one collective. A Call holds the MPI mutex, enforces the deadline, and counts the traffic.
  class Call : public Waiter {
   public:
    /// `bytes` is empty for the continuation of a collective that is already counted.
    Call(Channels& channels, const char* operation, std::optional<std::int64_t> bytes);
    Call(const Call&) = delete;
    Call& operator=(const Call&) = delete;
    ~Call();

   private:
    Channels& channels_;
    std::scoped_lock<std::mutex> turn_;
    std::chrono::steady_clock::time_point start_;
  };

 private:
  const OwnedComm& all_;
  const OwnedComm& host_;
  bool crowded_;
  std::optional<HostWindow> window_;
  OwnedComm across_;
  std::vector<int> members_, others_, others_across_;
  std::mutex turn_;
  std::optional<Courier> courier_;
  std::optional<Poller> poller_;
  Traffic traffic_;
  bool out_of_step_ = false;
};

}  // namespace lockstep::detail::inline libdistributed
