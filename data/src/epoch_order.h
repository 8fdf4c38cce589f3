#pragma once

#include <cstdint>
#include <vector>

#include "lockstep/detail/sources.h"

namespace lockstep::detail::inline libdata {

/// The shuffled order of one epoch, which depends on the key and the source's blocks alone. The blocks are
/// dealt into buffers of about equal size, and the rows of each buffer are permuted. A source without blocks
/// is one buffer.
class EpochOrder {
 public:
  EpochOrder(const Source& source, std::uint64_t key);

  /// Fills `rows` with those from `position` on.
  void rows_at(std::int64_t position, std::span<std::int64_t> rows);

 private:
  struct Block {
    std::int64_t first, end;
  };
  struct Buffer {
    std::vector<Block> blocks;
    std::int64_t first = 0, end = 0;  ///< positions in the epoch
    std::uint64_t key = 0;
  };

  /// A list of more rows would take long to shuffle, so each of them is computed when it is needed.
  static constexpr std::int64_t kMostListedRows = 1 << 24;

  static std::int64_t computed_row(const Buffer& buffer, std::int64_t position);
  void fill(const Buffer& buffer);

  std::vector<Buffer> buffers_;
  std::vector<std::int64_t> rows_;  ///< the shuffled rows of the current buffer
  std::int64_t first_ = 0;          ///< the position of rows_ in the epoch
};

}  // namespace lockstep::detail::inline libdata
