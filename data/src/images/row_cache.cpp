#include "images/row_cache.h"

#include <algorithm>

namespace lockstep::detail::inline libdata {

bool RowCache::read(std::int64_t row, std::span<float> out) const {
  const std::scoped_lock lock(mutex_);
  const auto found = rows_.find(row);
  if (found != rows_.end()) std::ranges::copy(found->second, out.begin());
  return found != rows_.end();
}

void RowCache::offer(std::int64_t row, std::span<const float> values) {
  constexpr std::size_t kBookkeeping = 80;
  const std::size_t bytes = values.size_bytes() + kBookkeeping;
  const std::scoped_lock lock(mutex_);
  if (bytes <= room_ && rows_.try_emplace(row, values.begin(), values.end()).second) room_ -= bytes;
}

}  // namespace lockstep::detail::inline libdata
