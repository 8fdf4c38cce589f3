#include "cpu/halves.h"

#include "lockstep/detail/half.h"
#include "lockstep/detail/simd_targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/halves.cpp"
#include <hwy/foreach_target.h>  // includes this file again for each target
// Keep after foreach_target.h.
#include <hwy/cache_control.h>
#include <hwy/highway.h>

#include "cpu/vectors-inl.h"

HWY_BEFORE_NAMESPACE();
namespace lockstep::detail::inline libaccel::cpu::HWY_NAMESPACE {
namespace {

constexpr hn::Rebind<std::uint16_t, Floats> kShorts;
constexpr hn::Rebind<hwy::float16_t, Floats> kFloat16s;

/// The bytes of two tiles, since a loop converts its tensors in bursts of one.
constexpr std::size_t kAhead = 2048;

/// Highway's stand-in for missing float16 instructions leaves infinities and NaN undefined.
template <class Half>
constexpr bool kHasVectors = std::is_same_v<Half, BFloat16> || HWY_TARGET <= HWY_AVX2;

template <class Half>
void from_half_as(const std::byte* from, std::span<float> to) {
  const std::size_t lanes = hn::Lanes(kFloats);
  std::size_t at = 0;
  for (; kHasVectors<Half> && at + lanes <= to.size(); at += lanes) {
    hwy::Prefetch(from + 2 * at + kAhead);
    const auto* const in = reinterpret_cast<const std::uint16_t*>(from) + at;
    if constexpr (std::is_same_v<Half, BFloat16>) {
      hn::StoreU(load_floats(kFloats, in), kFloats, &to[at]);
    } else {
      hn::StoreU(hn::PromoteTo(kFloats, hn::BitCast(kFloat16s, hn::LoadU(kShorts, in))), kFloats, &to[at]);
    }
  }
  for (; at < to.size(); ++at) to[at] = reinterpret_cast<const Half*>(from)[at];
}

template <class Half>
void to_half_as(std::span<const float> from, std::byte* to) {
  const std::size_t lanes = hn::Lanes(kFloats);
  std::size_t at = 0;
  for (; kHasVectors<Half> && at + lanes <= from.size(); at += lanes) {
    const auto x = hn::LoadU(kFloats, &from[at]);
    auto* const out = reinterpret_cast<std::uint16_t*>(to) + at;
    hwy::Prefetch(to + 2 * at + kAhead);
    if constexpr (std::is_same_v<Half, BFloat16>) {
      store_floats(x, out);
    } else {
      hn::StoreU(hn::BitCast(kShorts, hn::DemoteTo(kFloat16s, x)), kShorts, out);
    }
  }
  for (; at < from.size(); ++at)
    reinterpret_cast<Half*>(to)[at] =
        Half(std::is_same_v<Half, BFloat16> ? hn::GetLane(rounded_to_bfloat16(splat(from[at]))) : from[at]);
}

void from_half_with(DType dtype, const std::byte* from, std::span<float> to) {
  (dtype == DType::bfloat16 ? from_half_as<BFloat16> : from_half_as<Float16>)(from, to);
}

void to_half_with(std::span<const float> from, DType dtype, std::byte* to) {
  (dtype == DType::bfloat16 ? to_half_as<BFloat16> : to_half_as<Float16>)(from, to);
}

template <class T>
void pair_rows_as(const StoredRows& from, float* to) {
  const auto [dtype, data, rows, columns, step] = from;
  const auto load = [&](std::int64_t row, std::int64_t at) HWY_ATTR {
    const Vec x = load_floats(kFloats, reinterpret_cast<const T*>(data) + row * step + at, columns - at);
    return std::is_same_v<T, float> ? rounded_to_bfloat16(x) : x;
  };
  for (std::int64_t row = 0; row < rows; row += 2, to += columns) {
    for (std::int64_t at = 0; at < columns; at += kLanes) {
      const Vec both = paired(load(row, at), row + 1 < rows ? load(row + 1, at) : splat(0));
      at + kLanes <= columns ? hn::StoreU(both, kFloats, to + at)
                             : hn::StoreN(both, kFloats, to + at, columns - at);
    }
  }
}

void pair_rows_with(const StoredRows& from, float* to) {
  (from.dtype == DType::bfloat16 ? pair_rows_as<BFloat16> : pair_rows_as<float>)(from, to);
}

}  // namespace
}  // namespace lockstep::detail::inline libaccel::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace lockstep::detail::inline libaccel::cpu {

HWY_EXPORT(from_half_with);
HWY_EXPORT(to_half_with);
HWY_EXPORT(pair_rows_with);

void pair_rows(const StoredRows& from, float* to) { HWY_DYNAMIC_DISPATCH(pair_rows_with)(from, to); }

void from_half(DType dtype, const std::byte* from, std::span<float> to) {
  HWY_DYNAMIC_DISPATCH(from_half_with)(dtype, from, to);
}

void to_half(std::span<const float> from, DType dtype, std::byte* to) {
  HWY_DYNAMIC_DISPATCH(to_half_with)(from, dtype, to);
}

}  // namespace lockstep::detail::inline libaccel::cpu
#endif
