#pragma once

#include <filesystem>

namespace lockstep::detail {

/// Keeps a second job out of a model directory. It ends with the process, so no kill leaves a stale lock.
/// A file system without locks goes unguarded.
class DirectoryLock {
 public:
  /// Takes the lock if the directory has a lock file, and writes nothing.
  explicit DirectoryLock(std::filesystem::path folder);
  /// Makes the directory and its lock file if need be, and takes the lock.
  void secure();
  DirectoryLock(const DirectoryLock&) = delete;
  DirectoryLock& operator=(const DirectoryLock&) = delete;
  ~DirectoryLock();

 private:
  void take(int flags);

  std::filesystem::path folder_;
  int descriptor_ = -1;
};

}  // namespace lockstep::detail
