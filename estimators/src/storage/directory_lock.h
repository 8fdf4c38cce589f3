#pragma once

#include <filesystem>
#include <optional>
#include <string>

namespace lockstep::detail {

/// Keeps a second job out of a model directory. It ends with the process, or a while after a lost host.
/// A file system without locks goes unguarded, after a warning.
class DirectoryLock {
 public:
  /// Takes the lock if the directory has a lock file, and makes nothing.
  explicit DirectoryLock(std::filesystem::path folder);
  /// Makes the directory and its lock file if need be, takes the lock, and signs it.
  void secure();
  DirectoryLock(const DirectoryLock&) = delete;
  DirectoryLock& operator=(const DirectoryLock&) = delete;
  ~DirectoryLock();

  /// What a job would be told now, if the lock is held.
  static std::optional<std::string> refusal(const std::filesystem::path& folder);

 private:
  void take(int flags);

  std::filesystem::path folder_;
  int descriptor_ = -1;
  int unsupported_ = 0;  ///< the error of a file system without locks
};

std::string host_name();

}  // namespace lockstep::detail
