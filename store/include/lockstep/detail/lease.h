#pragma once

#include <filesystem>
#include <string>
#include <thread>

namespace lockstep::detail::inline libstore {

/// A lock that needs nothing of a file system but exclusive creation: a file that names its holder, who
/// touches it every second. It has lapsed once that process has ended, or, seen from another host, once it
/// has not been touched for 20 seconds.
class Lease {
 public:
  /// Rejects a folder whose lease is held.
  explicit Lease(const std::filesystem::path& folder);
  Lease(const Lease&) = delete;
  Lease& operator=(const Lease&) = delete;
  ~Lease();

  /// False once another job has taken it over, as it may while this one is suspended.
  bool is_held() const;

  /// Rejects a folder whose lease is held, and removes a lapsed one. It watches that of another host until it
  /// is touched or lapses.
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
