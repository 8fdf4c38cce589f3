#include "cpu/attention/softmax.h"

#include <array>
#include <numbers>
#include <utility>

#include "lockstep/detail/simd_targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/attention/softmax.cpp"
#include <hwy/foreach_target.h>  // includes this file again for each target
// Keep after foreach_target.h.
#include "cpu/vectors-inl.h"

HWY_BEFORE_NAMESPACE();
namespace lockstep::detail::inline libaccel::cpu::HWY_NAMESPACE {
namespace {

constexpr std::int64_t kMostVectors = kTileQueries / kLanes;
using Columns = std::array<Vec, kMostVectors>;

/// Calls `visit(vector, offset)` for each vector of the tile, key by key.
template <class Visit>
HWY_INLINE void for_each_vector(const ScoreTile& tile, const Visit& visit) {
  const std::int64_t keys = tile.keys;
  const std::int64_t queries = tile.queries;
  for (std::int64_t key = 0; key < keys; ++key) {
    HWY_UNROLL(8)
    for (std::int64_t vector = 0; vector < kMostVectors; ++vector) {
      if (vector * kLanes < queries) visit(vector, key * kTileQueries + vector * kLanes);
    }
  }
}

HWY_INLINE Columns filled(float value) {
  Columns columns;
  columns.fill(splat(value));
  return columns;
}

/// e to the power of x, for x <= 0, within 2e-7 of its value. NaN stays NaN.
HWY_INLINE Vec exp_of_negative(Vec x) {
  // ln 2, as a part whose multiples are exact, and the rest.
  constexpr float kLog2 = 355.F / 512, kLog2Rest = -2.12194440e-4F;
  constexpr float kShift = 0x1.8p23F + 127;  // adding it leaves a biased exponent in the lowest bits
  const Vec shifted = hn::MulAdd(x, splat(std::numbers::log2e_v<float>), splat(kShift));
  const Vec power = hn::Sub(shifted, splat(kShift));
  const Vec rest = hn::NegMulAdd(power, splat(kLog2Rest), hn::NegMulAdd(power, splat(kLog2), x));
  Vec series = splat(1.F / 720);
  for (const float term : {1.F / 120, 1.F / 24, 1.F / 6, 1.F / 2, 1.F, 1.F})
    series = hn::MulAdd(series, rest, splat(term));
  const Vec scale = hn::BitCast(kFloats, hn::ShiftLeft<23>(hn::BitCast(kWords, shifted)));
  return hn::IfThenZeroElse(hn::Lt(x, splat(-87)), hn::Mul(series, scale));
}

void softmax_over_keys_with(const ScoreTile& scores, float scale, float* blind) {
  float* const data = scores.data;
  const Vec lowest = hn::Neg(hn::Inf(kFloats));
  Columns largest = filled(hn::GetLane(lowest));
  for_each_vector(scores, [&](std::int64_t vector, std::int64_t at) HWY_ATTR {
    const Vec score = hn::LoadU(kFloats, data + at);
    largest[vector] = hn::IfThenElse(hn::Gt(score, largest[vector]), score, largest[vector]);
  });
  for (Vec& top : largest) top = hn::IfThenZeroElse(hn::Eq(top, lowest), top);
  Columns totals = filled(0);
  for_each_vector(scores, [&](std::int64_t vector, std::int64_t at) HWY_ATTR {
    const Vec weight =
        exp_of_negative(hn::Mul(hn::Sub(hn::LoadU(kFloats, data + at), largest[vector]), splat(scale)));
    totals[vector] = hn::Add(totals[vector], weight);
    hn::StoreU(weight, kFloats, data + at);
  });
  for (Vec& total : totals) {
    const auto is_blind = hn::Eq(total, splat(0));
    hn::StoreU(hn::IfThenElseZero(is_blind, splat(1)), kFloats, std::exchange(blind, blind + kLanes));
    total = hn::IfThenZeroElse(is_blind, hn::Div(splat(1), total));
  }
  for_each_vector(scores, [&](std::int64_t vector, std::int64_t at) HWY_ATTR {
    hn::StoreU(hn::Mul(hn::LoadU(kFloats, data + at), totals[vector]), kFloats, data + at);
  });
}

void softmax_gradient_with(const ScoreTile& cotangents, const float* weights, float scale) {
  float* const data = cotangents.data;
  Columns means = filled(0);
  for_each_vector(cotangents, [&](std::int64_t vector, std::int64_t at) HWY_ATTR {
    means[vector] =
        hn::MulAdd(hn::LoadU(kFloats, data + at), hn::LoadU(kFloats, weights + at), means[vector]);
  });
  for_each_vector(cotangents, [&](std::int64_t vector, std::int64_t at) HWY_ATTR {
    const Vec centred = hn::Sub(hn::LoadU(kFloats, data + at), means[vector]);
    hn::StoreU(hn::Mul(hn::Mul(hn::LoadU(kFloats, weights + at), splat(scale)), centred), kFloats, data + at);
  });
}

void drop_weights_with(const ScoreTile& tile, const float* noise, double rate) {
  float* const data = tile.data;
  const Vec limit = splat(static_cast<float>(rate));
  const Vec gain = splat(static_cast<float>(1 / (1 - rate)));
  for_each_vector(tile, [&](std::int64_t /*vector*/, std::int64_t at) HWY_ATTR {
    const Vec kept = hn::Mul(hn::LoadU(kFloats, data + at), gain);
    hn::StoreU(hn::IfThenZeroElse(hn::Lt(hn::LoadU(kFloats, noise + at), limit), kept), kFloats, data + at);
  });
}

}  // namespace
}  // namespace lockstep::detail::inline libaccel::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace lockstep::detail::inline libaccel::cpu {

HWY_EXPORT(softmax_over_keys_with);
HWY_EXPORT(softmax_gradient_with);
HWY_EXPORT(drop_weights_with);

void softmax_over_keys(const ScoreTile& scores, float scale, float* blind) {
  HWY_DYNAMIC_DISPATCH(softmax_over_keys_with)(scores, scale, blind);
}

void softmax_gradient(const ScoreTile& cotangents, const float* weights, float scale) {
  HWY_DYNAMIC_DISPATCH(softmax_gradient_with)(cotangents, weights, scale);
}

void drop_weights(const ScoreTile& tile, const float* noise, double rate) {
  HWY_DYNAMIC_DISPATCH(drop_weights_with)(tile, noise, rate);
}

}  // namespace lockstep::detail::inline libaccel::cpu
#endif
