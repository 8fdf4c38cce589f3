#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "lockstep/detail/descriptor.h"

namespace lockstep::detail::inline libdata {

/// Keeps bytes for later: the first in memory, and the rest in a temporary file that has no name.
class SpillStore {
 public:
  struct Span {
    std::int64_t offset, size;
  };

  explicit SpillStore(std::int64_t memory_bytes) : memory_bytes_(memory_bytes) {}

  Span put(std::string_view bytes);
  std::string get(Span span) const;

 private:
  std::int64_t memory_bytes_, size_ = 0;
  std::string memory_;
  std::optional<Descriptor> file_;
};

}  // namespace lockstep::detail::inline libdata
