#include "compiler/occupancy.h"

#include <algorithm>
#include <bit>
#include <iterator>

namespace lockstep::detail::inline libcore {
namespace {

using ByteRanges = std::map<std::size_t, std::size_t>;

void add_range(ByteRanges& ranges, std::size_t begin, std::size_t end) {
  auto joined = ranges.upper_bound(begin);
  if (joined != ranges.begin() && std::prev(joined)->second >= begin) {
    --joined;
  } else {
    joined = ranges.emplace_hint(joined, begin, end);
  }
  for (auto next = std::next(joined); next != ranges.end() && next->first <= end; next = ranges.erase(next))
    end = std::max(end, next->second);
  joined->second = std::max(joined->second, end);
}

/// The end of the last range that overlaps the bytes from `offset` on, or else `offset`.
std::size_t past_overlap(const ByteRanges& ranges, std::size_t offset, std::size_t bytes) {
  const auto after = ranges.lower_bound(offset + bytes);
  return after == ranges.begin() ? offset : std::max(offset, std::prev(after)->second);
}

}  // namespace

Occupancy::Occupancy(int steps)
    : leaves_(static_cast<int>(std::bit_ceil(static_cast<unsigned>(steps)))),
      periods_(2 * static_cast<std::size_t>(leaves_)) {}

std::size_t Occupancy::place(std::size_t bytes, int first, int last) {
  if (bytes == 0) return 0;
  // The fewest nodes that make up the steps, and the nodes above the two ends, which include all above those.
  std::vector<int> within, around;
  for (int low = leaves_ + first, high = leaves_ + last + 1; low < high; low /= 2, high /= 2) {
    if (low % 2 == 1) within.push_back(low++);
    if (high % 2 == 1) within.push_back(--high);
  }
  for (int low = (leaves_ + first) / 2, high = (leaves_ + last) / 2; low > 0; low /= 2, high /= 2) {
    around.push_back(low);
    if (high != low) around.push_back(high);
  }

  std::size_t offset = 0;
  for (bool has_moved = true; has_moved;) {
    const std::size_t before = offset;
    for (const int node : within) offset = past_overlap(periods_[node].at_times, offset, bytes);
    for (const int node : around) offset = past_overlap(periods_[node].throughout, offset, bytes);
    has_moved = offset != before;
  }

  for (const int node : within) add_range(periods_[node].throughout, offset, offset + bytes);
  for (const std::vector<int>* nodes : {&within, &around}) {
    for (const int node : *nodes) add_range(periods_[node].at_times, offset, offset + bytes);
  }
  return offset;
}

}  // namespace lockstep::detail::inline libcore
