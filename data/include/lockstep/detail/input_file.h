#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <span>
#include <string>

#include "lockstep/detail/descriptor.h"

namespace lockstep::detail::inline libdata {

/// What the file system says of a file's contents.
struct FileStamp {
  std::int64_t size = 0;
  std::int64_t modified = 0;  ///< mtime in nanoseconds, which a program can set
  std::int64_t changed = 0;   ///< ctime, which none can set, but which chmod and renaming also move

  bool same_size_and_mtime(const FileStamp& other) const {
    return size == other.size && modified == other.modified;
  }
  bool operator==(const FileStamp&) const = default;
};

[[noreturn]] void reject_changed_file(const std::filesystem::path& path);

/// A regular file, not empty, that any thread may read at any offset.
class InputFile {
 public:
  explicit InputFile(std::filesystem::path path);

  const std::filesystem::path& path() const { return path_; }
  /// The size when the file was opened.
  std::int64_t size() const { return opened_.size; }
  /// Reads the file's current stamp from the file system.
  FileStamp stamp() const;
  /// Rejects a file that has been written to since it was opened.
  void require_unchanged() const;

  /// Fills all of `into`, or rejects the file as truncated.
  void read(std::int64_t offset, std::span<std::byte> into) const;
  std::string read(std::int64_t offset, std::int64_t count) const;
  /// The first `count` bytes, or all if there are fewer.
  std::string head(std::int64_t count) const;

 private:
  [[noreturn]] void reject_truncated(std::int64_t needed) const;

  std::filesystem::path path_;
  Descriptor file_;
  FileStamp opened_;
};

}  // namespace lockstep::detail::inline libdata
