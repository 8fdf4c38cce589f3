#include "cpu/row_reductions.h"

#include <algorithm>
#include <array>
#include <limits>

#include "lockstep/detail/simd_targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/row_reductions.cpp"
#include <hwy/foreach_target.h>  // includes this file again for each target
// Keep after foreach_target.h.
#include "cpu/vectors-inl.h"

HWY_BEFORE_NAMESPACE();
namespace lockstep::detail::inline libaccel::cpu::HWY_NAMESPACE {
namespace {

/// Every instruction set keeps this many partial results, and so rounds alike.
constexpr std::int64_t kWays = 16;
constexpr std::size_t kVectors = kWays / kLanes;
using Ways = std::array<Vec, kVectors>;

struct Adding {
  static constexpr float kNothing = -0.F;
  template <class V>
  HWY_INLINE V operator()(V a, V b) const {
    return hn::Add(a, b);
  }
};

struct Larger {
  static constexpr float kNothing = -std::numeric_limits<float>::infinity();
  template <class V>
  HWY_INLINE V operator()(V a, V b) const {
    return hn::IfThenElse(hn::Or(hn::Gt(b, a), hn::IsNaN(b)), b, a);
  }
};

template <class Combine, class Tag>
HWY_INLINE float folded(Tag /*tag*/, hn::Vec<Tag> x) {
  if constexpr (hn::MaxLanes(Tag()) == 1) {
    return hn::GetLane(x);
  } else {
    const hn::Half<Tag> half;
    return folded<Combine>(half, Combine()(hn::LowerHalf(half, x), hn::UpperHalf(half, x)));
  }
}

template <class Combine>
HWY_INLINE Ways ways_of_short(const float* row, std::int64_t length) {
  const Vec nothing = splat(Combine::kNothing);
  Ways ways;
  ways.fill(nothing);
  std::int64_t at = 0;
  for (; at + kWays <= length; at += kWays) {
    for (std::size_t way = 0; way < kVectors; ++way)
      ways[way] = Combine()(ways[way], hn::LoadU(kFloats, row + at + way * kLanes));
  }
  for (std::size_t way = 0; way < kVectors && at < length; ++way, at += kLanes)
    ways[way] = Combine()(ways[way], hn::LoadNOr(nothing, kFloats, row + at, length - at));
  return ways;
}

constexpr std::int64_t kShort = 512;

/// A long row goes by halves, which keeps the rounding error from growing with its length.
template <class Combine>
Ways ways_of(const float* row, std::int64_t length) {
  if (length <= kShort) return ways_of_short<Combine>(row, length);
  const std::int64_t half = (length / kWays + 1) / 2 * kWays;
  Ways ways = ways_of<Combine>(row, half);
  const Ways later = ways_of<Combine>(row + half, length - half);
  for (std::size_t way = 0; way < kVectors; ++way) ways[way] = Combine()(ways[way], later[way]);
  return ways;
}

template <class Combine>
void reduce_rows(std::span<const float> matrix, std::span<float> results) {
  if (results.empty()) return;
  const std::int64_t length = std::ssize(matrix) / std::ssize(results);
  const float* row = matrix.data();
  for (float& result : results) {
    Ways ways = length <= kShort ? ways_of_short<Combine>(row, length) : ways_of<Combine>(row, length);
    for (std::size_t half = kVectors / 2; half > 0; half /= 2) {
      for (std::size_t way = 0; way < half; ++way) ways[way] = Combine()(ways[way], ways[way + half]);
    }
    result = folded<Combine>(kFloats, ways[0]);
    row += length;
  }
}

void sum_rows_with(std::span<const float> matrix, std::span<float> results) {
  reduce_rows<Adding>(matrix, results);
}

void max_rows_with(std::span<const float> matrix, std::span<float> results) {
  reduce_rows<Larger>(matrix, results);
}

}  // namespace
}  // namespace lockstep::detail::inline libaccel::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace lockstep::detail::inline libaccel::cpu {

HWY_EXPORT(sum_rows_with);
HWY_EXPORT(max_rows_with);

void sum_rows(std::span<const float> matrix, std::span<float> results) {
  HWY_DYNAMIC_DISPATCH(sum_rows_with)(matrix, results);
}

void max_rows(std::span<const float> matrix, std::span<float> results) {
  HWY_DYNAMIC_DISPATCH(max_rows_with)(matrix, results);
}

}  // namespace lockstep::detail::inline libaccel::cpu
#endif
