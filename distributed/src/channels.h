#pragma once

#include <chrono>
#include <mutex>
#include <optional>

#include "host_window.h"
#include "poller.h"

namespace lockstep::detail::inline libdistributed {

/// The ways by which the ranks of a communicator reach each other. All of them make it together.
class Channels {
 public:
  /// `host` has those of `all` that share this rank's memory.
  Channels(const OwnedComm& all, const OwnedComm& host, bool crowded);

  const OwnedComm& all() const { return all_; }
  const OwnedComm& host() const { return host_; }
  /// The ranks that have this one's place on their hosts, in the order of the hosts.
  const OwnedComm& across() const { return across_; }
  /// The numbers in the job of the other members of those two.
  const std::vector<int>& others() const { return others_; }
  const std::vector<int>& others_across() const { return others_across_; }
  /// The number in the job of a rank of all().
  int job_rank(int rank) const { return members_[rank]; }

  Placement placement() const;
  /// Null where each rank counts as a host.
  HostWindow* window() { return window_ ? &*window_ : nullptr; }
  /// Only between several hosts.
  Courier& courier() { return *courier_; }
  Poller& poller() { return *poller_; }
  Traffic traffic() const { return traffic_; }

  void abandon() noexcept;

  /// One collective: it has the turn at MPI, a deadline, and a place in the traffic.
  class Call : public Waiter {
   public:
    /// Without `bytes` it is the rest of a collective that has been counted.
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
