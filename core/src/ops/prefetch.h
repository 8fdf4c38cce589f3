// How many rows ahead kernels prefetch. Every row of a large table misses the cache.
#pragma once

#include <algorithm>

#include "lockstep/detail/view.h"

namespace lockstep::detail::inline libcore {

inline constexpr std::int64_t kPrefetchedRows = 16;

/// Prefetches the start of row `id`, if the table has that row.
inline void prefetch_row(const View& table, std::int64_t id, std::size_t row_bytes) {
  constexpr std::size_t kLine = 64;
  if (id < 0 || id >= table.dims[0]) return;
  // The hardware prefetcher fetches the rest of a longer row.
  for (std::size_t offset = 0; offset < std::min(row_bytes, 4 * kLine); offset += kLine) {
    __builtin_prefetch(table.data + id * row_bytes + offset);
  }
}

}  // namespace lockstep::detail::inline libcore
