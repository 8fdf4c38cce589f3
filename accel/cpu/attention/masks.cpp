#include "cpu/attention/masks.h"

#include <algorithm>
#include <limits>

namespace lockstep::detail::inline libaccel::cpu {

TileMasks::Cells TileMasks::cells_of(const View& mask) const {
  const Strides steps = broadcast_strides(mask.dims, 4);
  return {mask.as<bool>() + row_ * steps[0] + head_ * steps[1] + queries_.begin * steps[2], steps[2],
          steps[3]};
}

RowRange TileMasks::seen(std::int64_t keys) const {
  RowRange range{0, settings_.causal ? std::min(keys, queries_.end) : keys};
  for (const View& mask : masks_) {
    const Cells cells = cells_of(mask);
    RowRange own{range.end, range.begin};
    for (std::int64_t query = 0; query < (cells.query_step == 0 ? 1 : queries_.size()); ++query) {
      const bool* const line = cells.data + query * cells.query_step;
      std::int64_t first = range.begin;
      std::int64_t end = range.end;
      while (first < own.begin && !line[first * cells.key_step]) ++first;
      while (end > own.end && !line[(end - 1) * cells.key_step]) --end;
      own = {first, end};
    }
    range = {own.begin, std::max(own.begin, own.end)};
  }
  return range;
}

void TileMasks::hide(const ScoreTile& scores, std::int64_t first_key) const {
  constexpr float kHidden = -std::numeric_limits<float>::infinity();
  for (std::int64_t key = 0; settings_.causal && key < scores.keys; ++key) {
    const std::int64_t earlier = std::min(first_key + key - queries_.begin, scores.queries);
    if (earlier > 0) std::fill_n(scores.data + key * kTileQueries, earlier, kHidden);
  }
  for (const View& mask : masks_) {
    const auto [first_cell, query_step, key_step] = cells_of(mask);
    const bool* const cells = first_cell + first_key * key_step;
    if (key_step == 0 && std::all_of(cells, cells + (query_step == 0 ? 1 : scores.queries), std::identity()))
      continue;
    for (std::int64_t key = 0; key < scores.keys; ++key) {
      if (query_step == 0 && cells[key * key_step]) continue;
      float* const line = scores.data + key * kTileQueries;
      for (std::int64_t query = 0; query < scores.queries; ++query)
        line[query] = cells[query * query_step + key * key_step] ? line[query] : kHidden;
    }
  }
}

}  // namespace lockstep::detail::inline libaccel::cpu
