#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "lockstep/detail/descriptor.h"

namespace lockstep::detail::inline libdata {

/// Keeps bytes for later: the first in memory, and the rest in a temporary file that has no name.
class SpillStore {
 public:
  struct Span {
    std::int64_t offset, size;
  };

  /// The file is in `folder`, or else in TMPDIR.
  explicit SpillStore(std::int64_t memory_bytes, std::filesystem::path folder = {})
      : memory_bytes_(memory_bytes), folder_(std::move(folder)) {}

  Span put(std::string_view bytes);
  std::string get(Span span) const;

 private:
  [[noreturn]] void report_failure(int error) const;
  int open_nameless_file() const;

  std::int64_t memory_bytes_, size_ = 0;
  std::filesystem::path folder_;
  std::string memory_;
  std::optional<Descriptor> file_;
};

}  // namespace lockstep::detail::inline libdata
