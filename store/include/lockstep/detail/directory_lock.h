#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>

#include "lockstep/detail/lease.h"

namespace lockstep::detail::inline libstore {

/// Keeps a second job out of a model directory, and any job out of a folder of the user's. It ends with the
/// process, or a while after a lost host. It is both an flock and a Lease, since a file system may lack
/// flock, or grant it on each host separately.
class DirectoryLock {
 public:
  /// Rejects a folder that is held or is the user's. It takes the flock if there is a lock file, and makes
  /// nothing.
  explicit DirectoryLock(std::filesystem::path folder);
  /// Makes the directory if need be, and takes the whole lock. Call it before writing there.
  void secure();
  /// Throws if another job has taken over since secure().
  void require_held() const;
  DirectoryLock(const DirectoryLock&) = delete;
  DirectoryLock& operator=(const DirectoryLock&) = delete;
  ~DirectoryLock();

  /// What a job would be told now, if the lock is held.
  static std::optional<std::string> refusal(const std::filesystem::path& folder);

 private:
  DirectoryLock() = default;
  void take(int flags);

  std::filesystem::path folder_;
  int descriptor_ = -1;
  std::optional<std::int64_t> newest_step_;  ///< when this was made
  std::optional<Lease> lease_;
};

}  // namespace lockstep::detail::inline libstore
