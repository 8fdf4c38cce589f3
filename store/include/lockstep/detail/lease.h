#pragma once

#include <filesystem>
#include <string>
#include <thread>

namespace lockstep::detail::inline libstore {

/// A lock file that names its holder, who touches it every second. It works without flock. The lease expires
/// when the holder's process ends, or, seen from another host, after 20 seconds without a touch.
class Lease {
 public:
  /// Rejects a folder whose lease is held.
  explicit Lease(const std::filesystem::path& folder);
  Lease(const Lease&) = delete;
  Lease& operator=(const Lease&) = delete;
  ~Lease();

  /// False once another job has taken it over, as it may while this one is suspended.
  bool is_held() const;

  /// Rejects a folder whose lease is held, and removes an expired lease. For another host's lease, it waits
  /// until the lease is touched or expires.
  static void require_free(const std::filesystem::path& folder);

 private:
  std::filesystem::path file_;
  std::string text_;
  int descriptor_ = -1;
  std::jthread heartbeat_;
};

std::string host_name();

/// Refuses a second job. An empty `host` is an unknown holder.
[[noreturn]] void reject_as_held(const std::filesystem::path& folder, const std::string& host, int process);

}  // namespace lockstep::detail::inline libstore
