#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>

#include "lockstep/detail/descriptor.h"
#include "lockstep/detail/lease.h"

namespace lockstep::detail::inline libstore {

/// An exclusive lock on a model directory. It ends with the process, or some time after a host is lost. It
/// uses both flock and a Lease, since a file system may lack flock, or grant it on each host separately.
class DirectoryLock {
 public:
  /// Rejects a locked folder, or one of the user's. Takes the flock if its file exists, and creates nothing.
  explicit DirectoryLock(std::filesystem::path folder);
  /// Makes the directory if need be, and takes the whole lock. Call it before writing there.
  void acquire();
  /// Throws if another job has taken over since acquire().
  void require_held() const;
  ~DirectoryLock();

  /// The error that a new job would get, or empty if the folder is not locked.
  static std::optional<std::string> refusal(const std::filesystem::path& folder);

 private:
  void take(int flags);

  std::filesystem::path folder_;
  std::optional<Descriptor> lock_file_;      ///< before `lease_`, so that the flock ends last
  std::optional<std::int64_t> newest_step_;  ///< the newest checkpoint's step at construction
  std::optional<Lease> lease_;
};

}  // namespace lockstep::detail::inline libstore
