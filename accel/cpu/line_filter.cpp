#include "cpu/line_filter.h"

#include <array>

#include "lockstep/detail/half.h"
#include "lockstep/detail/simd_targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/line_filter.cpp"
#include <hwy/foreach_target.h>  // includes this file again for each target
// Keep after foreach_target.h.
#include "cpu/vectors-inl.h"

HWY_BEFORE_NAMESPACE();
namespace lockstep::detail::inline libaccel::cpu::HWY_NAMESPACE {
namespace {

template <class T>
HWY_INLINE void apply_filter(std::span<const LineTap> taps, const T* lines, std::int64_t length, float* out) {
  constexpr std::int64_t kTogether = 4;
  std::int64_t at = 0;
  for (; at + kTogether * kLanes <= length; at += kTogether * kLanes) {
    std::array<Vec, kTogether> sums;
    sums.fill(splat(-0.F));
    for (const LineTap& tap : taps) {
      const T* const from = lines + tap.line * length + at;
      for (std::int64_t vector = 0; vector < kTogether; ++vector)
        sums[vector] =
            hn::MulAdd(load_floats(kFloats, from + vector * kLanes), splat(tap.weight), sums[vector]);
    }
    for (std::int64_t vector = 0; vector < kTogether; ++vector)
      store_floats(sums[vector], out + at + vector * kLanes);
  }
  for (; at < length; at += kLanes) {
    Vec sum = splat(-0.F);
    for (const LineTap& tap : taps) {
      sum = hn::MulAdd(load_floats(kFloats, lines + tap.line * length + at, length - at), splat(tap.weight),
                       sum);
    }
    hn::StoreN(sum, kFloats, out + at, length - at);
  }
}

void filter_lines_with(std::span<const LineFilter> filters, const Lines& lines, float* out) {
  for (const LineFilter& filter : filters) {
    if (lines.dtype == DType::bfloat16) {
      apply_filter(filter, reinterpret_cast<const BFloat16*>(lines.data), lines.length, out);
    } else {
      apply_filter(filter, reinterpret_cast<const float*>(lines.data), lines.length, out);
    }
    out += lines.length;
  }
}

}  // namespace
}  // namespace lockstep::detail::inline libaccel::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace lockstep::detail::inline libaccel::cpu {

HWY_EXPORT(filter_lines_with);

void filter_lines(std::span<const LineFilter> filters, const Lines& lines, float* out) {
  HWY_DYNAMIC_DISPATCH(filter_lines_with)(filters, lines, out);
}

}  // namespace lockstep::detail::inline libaccel::cpu
#endif
