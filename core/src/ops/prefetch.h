// Every row of a large table misses the cache, so kernels ask for rows some way ahead of copying them.
#pragma once

#include <algorithm>

#include "lockstep/detail/view.h"

namespace lockstep::detail::inline libcore {

inline constexpr std::int64_t kPrefetchedRows = 16;

/// Does nothing if the table has no such row.
inline void prefetch_row(const View& table, std::int64_t id, std::size_t row_bytes) {
  constexpr std::size_t kLine = 64;
  if (id < 0 || id >= table.dims[0]) return;
  // The processor follows a longer row by itself.
  for (std::size_t offset = 0; offset < std::min(row_bytes, 4 * kLine); offset += kLine) {
    __builtin_prefetch(table.data + id * row_bytes + offset);
  }
}

}  // namespace lockstep::detail::inline libcore
