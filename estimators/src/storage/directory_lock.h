#pragma once

#include <filesystem>

namespace lockstep::detail {

/// Keeps a second job out of an existing model directory. It writes nothing, and ends with the process, so no
/// kill leaves a stale lock. A file system without locks goes unguarded.
class DirectoryLock {
 public:
  explicit DirectoryLock(const std::filesystem::path& folder);
  DirectoryLock(const DirectoryLock&) = delete;
  DirectoryLock& operator=(const DirectoryLock&) = delete;
  ~DirectoryLock();

 private:
  int descriptor_;
};

}  // namespace lockstep::detail
