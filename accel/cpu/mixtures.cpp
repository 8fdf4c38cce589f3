#include "cpu/mixtures.h"

#include <array>

#include "lockstep/detail/half.h"
#include "lockstep/detail/simd_targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/mixtures.cpp"
#include <hwy/foreach_target.h>  // includes this file again for each target
// Keep after foreach_target.h.
#include "cpu/vectors-inl.h"

HWY_BEFORE_NAMESPACE();
namespace lockstep::detail::inline libaccel::cpu::HWY_NAMESPACE {
namespace {

template <class T>
HWY_INLINE void mix(std::span<const Ingredient> ingredients, const T* lines, std::int64_t length,
                    float* out) {
  constexpr std::int64_t kTogether = 4;
  std::int64_t at = 0;
  for (; at + kTogether * kLanes <= length; at += kTogether * kLanes) {
    std::array<Vec, kTogether> sums;
    sums.fill(splat(-0.F));
    for (const Ingredient& ingredient : ingredients) {
      const T* const from = lines + ingredient.line * length + at;
      for (std::int64_t vector = 0; vector < kTogether; ++vector)
        sums[vector] =
            hn::MulAdd(load_floats(kFloats, from + vector * kLanes), splat(ingredient.weight), sums[vector]);
    }
    for (std::int64_t vector = 0; vector < kTogether; ++vector)
      store_floats(sums[vector], out + at + vector * kLanes);
  }
  for (; at < length; at += kLanes) {
    Vec sum = splat(-0.F);
    for (const Ingredient& ingredient : ingredients) {
      sum = hn::MulAdd(load_floats(kFloats, lines + ingredient.line * length + at, length - at),
                       splat(ingredient.weight), sum);
    }
    hn::StoreN(sum, kFloats, out + at, length - at);
  }
}

void mix_lines_with(std::span<const Mixture> mixtures, const Lines& lines, float* out) {
  for (const Mixture& mixture : mixtures) {
    if (lines.dtype == DType::bfloat16) {
      mix(mixture, reinterpret_cast<const BFloat16*>(lines.data), lines.length, out);
    } else {
      mix(mixture, reinterpret_cast<const float*>(lines.data), lines.length, out);
    }
    out += lines.length;
  }
}

}  // namespace
}  // namespace lockstep::detail::inline libaccel::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace lockstep::detail::inline libaccel::cpu {

HWY_EXPORT(mix_lines_with);

void mix_lines(std::span<const Mixture> mixtures, const Lines& lines, float* out) {
  HWY_DYNAMIC_DISPATCH(mix_lines_with)(mixtures, lines, out);
}

}  // namespace lockstep::detail::inline libaccel::cpu
#endif
