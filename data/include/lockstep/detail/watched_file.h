#pragma once

#include <functional>
#include <memory>
#include <mutex>
#include <optional>

#include "lockstep/detail/input_file.h"

namespace lockstep::detail::inline libdata {

/// A file that stays open for a whole run, and gives only the bytes that it had at the start. It is safe to
/// read from several threads.
class WatchedFile {
 public:
  /// A file of up to `most_hashed_bytes` is read once for a checksum, so that `touch` does it no harm. A
  /// larger one is judged by its size and mtime.
  explicit WatchedFile(std::unique_ptr<const InputFile> file, std::int64_t most_hashed_bytes = 1 << 30);

  /// Runs `reads`, which may be repeated, and then rejects the file if it has changed.
  void read(const std::function<void(const InputFile&)>& reads) const;

 private:
  /// The newest stamp at which the file is known to be unchanged.
  FileStamp trusted() const;
  void verify() const;

  std::unique_ptr<const InputFile> file_;
  std::optional<std::size_t> checksum_;
  mutable std::mutex mutex_;
  mutable FileStamp trusted_;
};

}  // namespace lockstep::detail::inline libdata
