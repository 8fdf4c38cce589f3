#include "lockstep/detail/batch_split.h"

#include <algorithm>

#include "lockstep/detail/shapes.h"

namespace lockstep::detail::inline libcore {

std::int64_t default_grain(std::int64_t batch) { return std::clamp<std::int64_t>(ceil_div(batch, 8), 1, 32); }

BatchSplit::BatchSplit(std::int64_t batch, std::int64_t grain, int ranks)
    : batch_(batch),
      grain_(grain == kDefaultGrain ? default_grain(batch)
                                    : std::min(grain, std::max<std::int64_t>(batch, 1))),
      ranks_(ranks) {}

SumTree BatchSplit::tree() const { return {has_fixed_order() ? ceil_div(batch_, grain_) : ranks_}; }

RowRange BatchSplit::rows_in(RowRange grains) const {
  const auto first_row = [&](std::int64_t grain) {
    return has_fixed_order() ? std::min(grain * grain_, batch_)
                             : Rank{static_cast<int>(grain), ranks_}.rows(batch_).begin;
  };
  return {first_row(grains.begin), first_row(grains.end)};
}

RowRange BatchSplit::grains_in(RowRange rows) const {
  return {ceil_div(rows.begin, grain_), ceil_div(rows.end, grain_)};
}

}  // namespace lockstep::detail::inline libcore
