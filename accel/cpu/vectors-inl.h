// What the files that are compiled for each instruction set share. Include it after hwy/foreach_target.h.

#if defined(LOCKSTEP_CPU_VECTORS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef LOCKSTEP_CPU_VECTORS_INL_H
#undef LOCKSTEP_CPU_VECTORS_INL_H
#else
#define LOCKSTEP_CPU_VECTORS_INL_H
#endif

#include <hwy/contrib/math/math-inl.h>
#include <hwy/highway.h>

#include <cstdint>

HWY_BEFORE_NAMESPACE();
namespace lockstep::detail::inline libaccel::cpu::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;
using Floats = hn::ScalableTag<float>;
using Words = hn::RebindToUnsigned<Floats>;
using Vec = hn::Vec<Floats>;
inline constexpr Floats kFloats;
inline constexpr Words kWords;
inline constexpr std::int64_t kLanes = hn::MaxLanes(kFloats);

HWY_INLINE Vec splat(float value) { return hn::Set(kFloats, value); }
HWY_INLINE Vec keep_nan(Vec x, Vec result) { return hn::IfThenElse(hn::IsNaN(x), x, result); }

/// Highway's exponential is undefined for NaN and where it overflows.
HWY_INLINE Vec full_exp(Vec x) {
  return keep_nan(x, hn::IfThenElse(hn::Gt(x, splat(88.722F)), hn::Inf(kFloats), hn::Exp(kFloats, x)));
}

/// A vector of float32 or bfloat16 numbers, of which `count` exist.
template <class Tag, class T>
HWY_INLINE hn::Vec<Tag> load_floats(Tag tag, const T* from, std::size_t count = hn::MaxLanes(Tag())) {
  const bool is_whole = count >= hn::MaxLanes(tag);
  if constexpr (std::is_same_v<T, float>) {
    return is_whole ? hn::LoadU(tag, from) : hn::LoadN(tag, from, count);
  } else {
    const hn::Rebind<std::uint16_t, Tag> shorts;
    const auto* const bits = reinterpret_cast<const std::uint16_t*>(from);
    const auto narrow = is_whole ? hn::LoadU(shorts, bits) : hn::LoadN(shorts, bits, count);
    return hn::BitCast(tag, hn::ShiftLeft<16>(hn::PromoteTo(hn::RebindToUnsigned<Tag>(), narrow)));
  }
}

/// The nearest bfloat16, with ties to even. A denormal becomes zero, as with the processor's own instruction.
HWY_INLINE Vec rounded_to_bfloat16(Vec x) {
  const auto word = hn::BitCast(kWords, x);
  const auto odd = hn::And(hn::ShiftRight<16>(word), hn::Set(kWords, 1));
  const auto rounded = hn::Add(word, hn::Add(odd, hn::Set(kWords, 0x7FFF)));
  const auto flushed = hn::IfThenElse(hn::RebindMask(kWords, hn::Eq(x, splat(0))),
                                      hn::And(word, hn::Set(kWords, 0x80000000)), rounded);
  const auto quiet = hn::Or(word, hn::Set(kWords, 0x400000));
  const auto chosen = hn::IfThenElse(hn::RebindMask(kWords, hn::IsNaN(x)), quiet, flushed);
  return hn::BitCast(kFloats, hn::And(chosen, hn::Set(kWords, 0xFFFF0000)));
}

/// Stores a whole vector as float32 or bfloat16.
template <class T>
HWY_INLINE void store_floats(Vec x, T* to) {
  if constexpr (std::is_same_v<T, float>) {
    hn::StoreU(x, kFloats, to);
  } else {
    const hn::Rebind<std::uint16_t, Floats> shorts;
    const auto bits = hn::ShiftRight<16>(hn::BitCast(kWords, rounded_to_bfloat16(x)));
    hn::StoreU(hn::TruncateTo(shorts, bits), shorts, reinterpret_cast<std::uint16_t*>(to));
  }
}

/// Each lane holds two bfloat16. Highway has the instruction only in a target of its own, which would compile
/// every kernel once more. With AVX-512, this needs has_bfloat16().
HWY_INLINE Vec add_pair_products(Vec a, Vec b, Vec sum) {
#if HWY_TARGET <= HWY_AVX3
  asm("vdpbf16ps %2, %1, %0" : "+v"(sum.raw) : "v"(a.raw), "v"(b.raw));
  return sum;
#else
  const auto high = [](Vec x)
                        HWY_ATTR { return hn::And(x, hn::BitCast(kFloats, hn::Set(kWords, 0xFFFF0000))); };
  const auto low = [](Vec x)
                       HWY_ATTR { return hn::BitCast(kFloats, hn::ShiftLeft<16>(hn::BitCast(kWords, x))); };
  return hn::MulAdd(low(a), low(b), hn::MulAdd(high(a), high(b), sum));
#endif
}

template <bool Pairs>
HWY_INLINE Vec multiply_add(Vec a, Vec b, Vec sum) {
  return Pairs ? add_pair_products(a, b, sum) : hn::MulAdd(a, b, sum);
}

/// Two vectors that bfloat16 holds exactly, as one of pairs.
HWY_INLINE Vec paired(Vec first, Vec second) {
  return hn::Or(second, hn::BitCast(kFloats, hn::ShiftRight<16>(hn::BitCast(kWords, first))));
}

}  // namespace lockstep::detail::inline libaccel::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
