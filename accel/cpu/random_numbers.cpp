#include "cpu/random_numbers.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>

#include "lockstep/detail/elementary.h"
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

// Normal numbers repeat the reference kernel's steps in double, so that a seed gives the same ones anywhere.

constexpr hn::Repartition<double, Floats> kDoubles;
using Doubles = hn::Vec<decltype(kDoubles)>;

HWY_INLINE Doubles all(double value) { return hn::Set(kDoubles, value); }

HWY_INLINE Doubles polynomial(Doubles x, const auto& highest_first) {
  Doubles sum = all(0);
  for (const double next : highest_first) sum = sum * x + all(next);
  return sum;
}

HWY_INLINE Doubles fused(Doubles a, double b, Doubles c) {
  if constexpr (HWY_NATIVE_FMA != 0) return hn::MulAdd(a, all(b), c);
  for (std::size_t lane = 0; lane < hn::MaxLanes(kDoubles); ++lane)
    c = hn::InsertLane(c, lane, std::fma(hn::ExtractLane(a, lane), b, hn::ExtractLane(c, lane)));
  return c;
}

/// elementary::log() of positive, normal numbers.
HWY_INLINE Doubles logarithm(Doubles x) {
  const hn::RebindToSigned<decltype(kDoubles)> integers;
  const auto bits = hn::BitCast(integers, x);
  const auto exponent = hn::ShiftRight<52>(bits) - hn::Set(integers, 1022);
  Doubles m = hn::BitCast(kDoubles, bits - hn::ShiftLeft<52>(exponent));
  const auto is_small = m < all(std::numbers::sqrt2 / 2);
  m = hn::IfThenElse(is_small, m + m, m);
  const Doubles doublings = hn::ConvertTo(kDoubles, exponent) - hn::IfThenElseZero(is_small, all(1));
  const Doubles s = (m - all(1)) / (m + all(1));
  const Doubles rest = s * s * s * polynomial(s * s, elementary::kLogSeries);
  return doublings * all(elementary::kLn2High) + (s + s + (rest + doublings * all(elementary::kLn2Low)));
}

/// Box-Muller, with elementary::sincos().
HWY_INLINE void make_normal(Doubles& u, Doubles& v) {
  const Doubles radius = hn::Sqrt(all(-2) * logarithm(all(1) - u));
  Doubles x = all(2 * std::numbers::pi) * v;
  const Doubles quarters = hn::Floor((x + x) * all(std::numbers::inv_pi) + all(0.5));
  for (const double part : elementary::kHalfPi) x = fused(hn::Neg(quarters), part, x);
  const Doubles sine = x * polynomial(hn::Neg(x) * x, elementary::kSineSeries);
  const Doubles cosine = polynomial(hn::Neg(x) * x, elementary::kCosineSeries);
  const auto is_odd = hn::Or(quarters == all(1), quarters == all(3));
  const auto is_below = hn::Or(quarters == all(2), quarters == all(3));
  const Doubles signed_radius = hn::IfThenElse(is_below, hn::Neg(radius), radius);
  u = signed_radius * hn::IfThenElse(is_odd, hn::Neg(sine), cosine);
  v = signed_radius * hn::IfThenElse(is_odd, cosine, sine);
}

HWY_INLINE void make_normal(Vec& u, Vec& v) {
  std::array lower = {hn::PromoteLowerTo(kDoubles, u), hn::PromoteLowerTo(kDoubles, v)};
  std::array upper = {hn::PromoteUpperTo(kDoubles, u), hn::PromoteUpperTo(kDoubles, v)};
  make_normal(lower[0], lower[1]);
  make_normal(upper[0], upper[1]);
  const hn::Half<Floats> half;
  u = hn::Combine(kFloats, hn::DemoteTo(half, upper[0]), hn::DemoteTo(half, lower[0]));
  v = hn::Combine(kFloats, hn::DemoteTo(half, upper[1]), hn::DemoteTo(half, lower[1]));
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
