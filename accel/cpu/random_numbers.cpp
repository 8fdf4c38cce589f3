#include "cpu/random_numbers.h"

#include <algorithm>
#include <array>
#include <numbers>

#include "lockstep/detail/simd_targets.h"
#include "lockstep/detail/threefry.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/random_numbers.cpp"
#include <hwy/foreach_target.h>  // includes this file again for each target
// Keep after foreach_target.h.
#include "cpu/vectors-inl.h"

HWY_BEFORE_NAMESPACE();
namespace lockstep::detail::inline libaccel::cpu::HWY_NAMESPACE {
namespace {

using Schedule = std::array<std::uint32_t, 3>;

template <int Round>
HWY_INLINE void threefry_rounds(hn::Vec<Words>& a, hn::Vec<Words>& b, const Schedule& schedule) {
  a = hn::Add(a, b);
  b = hn::Xor(hn::RotateLeft<kThreefryRotations[Round % 8]>(b), a);
  if constexpr (Round % 4 == 3) {
    constexpr std::uint32_t kInjection = Round / 4 + 1;
    a = hn::Add(a, hn::Set(kWords, schedule[kInjection % 3]));
    b = hn::Add(b, hn::Set(kWords, schedule[(kInjection + 1) % 3] + kInjection));
  }
  if constexpr (Round + 1 < kThreefryRounds) threefry_rounds<Round + 1>(a, b, schedule);
}

HWY_INLINE Vec unit_intervals(hn::Vec<Words> bits) {
  const auto top = hn::BitCast(hn::RebindToSigned<Floats>(), hn::ShiftRight<8>(bits));
  return hn::Mul(hn::ConvertTo(kFloats, top), splat(0x1p-24F));
}

/// Box-Muller. The angle is taken from the nearest half turn, which is exact and keeps it small.
HWY_INLINE void make_normal(Vec& u, Vec& v) {
  const Vec halves = hn::Round(hn::Add(v, v));
  const Vec angle = hn::Mul(hn::Sub(hn::Add(v, v), halves), splat(std::numbers::pi_v<float>));
  const Vec size = hn::Sqrt(hn::Abs(hn::Mul(splat(2), hn::Log(kFloats, hn::Sub(splat(1), u)))));
  const Vec radius = hn::IfThenElse(hn::Eq(halves, splat(1)), hn::Neg(size), size);
  u = hn::Mul(radius, hn::Cos(kFloats, angle));
  v = hn::Mul(radius, hn::Sin(kFloats, angle));
}

/// Writes the two numbers of each of kLanes blocks.
template <bool Normal>
HWY_INLINE void draw_blocks(const Schedule& schedule, std::uint64_t first, float* out) {
  const auto start = hn::Set(kWords, static_cast<std::uint32_t>(first));
  const auto low = hn::Add(hn::Iota(kWords, 0), start);
  const auto carry = hn::IfThenElseZero(hn::Lt(low, start), hn::Set(kWords, 1));
  auto a = hn::Add(low, hn::Set(kWords, schedule[0]));
  auto b = hn::Add(carry, hn::Set(kWords, static_cast<std::uint32_t>(first >> 32) + schedule[1]));
  threefry_rounds<0>(a, b, schedule);
  Vec u = unit_intervals(a);
  Vec v = unit_intervals(b);
  if constexpr (Normal) make_normal(u, v);
  hn::StoreInterleaved2(u, v, kFloats, out);
}

template <bool Normal>
void fill(std::uint64_t key, std::int64_t first, std::span<float> out) {
  constexpr std::int64_t kDrawn = 2 * kLanes;
  const Schedule schedule = threefry_schedule(key);
  for (std::int64_t at = 0; at < std::ssize(out);) {
    const std::uint64_t element = first + at;
    // A block's rounds are one chain, so the processor needs several blocks under way.
    if (element % 2 == 0 && at + 2 * kDrawn <= std::ssize(out)) {
      draw_blocks<Normal>(schedule, element / 2, &out[at]);
      draw_blocks<Normal>(schedule, element / 2 + kLanes, &out[at + kDrawn]);
      at += 2 * kDrawn;
      continue;
    }
    std::array<float, kDrawn> drawn;
    draw_blocks<Normal>(schedule, element / 2, drawn.data());
    const std::int64_t count =
        std::min(kDrawn - static_cast<std::int64_t>(element % 2), std::ssize(out) - at);
    std::copy_n(drawn.begin() + element % 2, count, &out[at]);
    at += count;
  }
}

void fill_uniform_with(std::uint64_t key, std::int64_t first, std::span<float> out) {
  fill<false>(key, first, out);
}

void fill_normal_with(std::uint64_t key, std::int64_t first, std::span<float> out) {
  fill<true>(key, first, out);
}

}  // namespace
}  // namespace lockstep::detail::inline libaccel::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace lockstep::detail::inline libaccel::cpu {

HWY_EXPORT(fill_uniform_with);
HWY_EXPORT(fill_normal_with);

void fill_uniform(std::uint64_t key, std::int64_t first, std::span<float> out) {
  HWY_DYNAMIC_DISPATCH(fill_uniform_with)(key, first, out);
}

void fill_normal(std::uint64_t key, std::int64_t first, std::span<float> out) {
  HWY_DYNAMIC_DISPATCH(fill_normal_with)(key, first, out);
}

}  // namespace lockstep::detail::inline libaccel::cpu
#endif
