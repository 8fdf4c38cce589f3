#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <span>
#include <string>

#include "descriptor.h"

namespace lockstep::detail {

/// A regular file, not empty, that any thread may read at any offset.
class InputFile {
 public:
  explicit InputFile(std::filesystem::path path);

  const std::filesystem::path& path() const { return path_; }
  std::int64_t size() const { return size_; }

  /// Fills all of `into`, or rejects the file as truncated.
  void read(std::int64_t offset, std::span<std::byte> into) const;
  std::string read(std::int64_t offset, std::int64_t count) const;
  /// The first `count` bytes, or all if there are fewer.
  std::string head(std::int64_t count) const;

 private:
  [[noreturn]] void reject_truncated(std::int64_t needed) const;

  std::filesystem::path path_;
  Descriptor file_;
  std::int64_t size_ = 0;
};

}  // namespace lockstep::detail
