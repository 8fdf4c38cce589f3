// Whether `dtype` is a 16-bit floating type. These types are for storage: arithmetic is done in float32.
#pragma once

#include <bit>
#include <cstdint>

#include "lockstep/dtype.h"

namespace lockstep::detail::inline libcore {

constexpr bool is_half(DType dtype) { return dtype == DType::float16 || dtype == DType::bfloat16; }
/// The type in which arithmetic on `dtype` is done.
constexpr DType widened(DType dtype) { return is_half(dtype) ? DType::float32 : dtype; }

/// bfloat16: the upper half of a float32. Conversion rounds to nearest, with ties to even.
class BFloat16 {
 public:
  BFloat16() = default;
  explicit BFloat16(float value) {
    const auto word = std::bit_cast<std::uint32_t>(value);
    const bool is_nan = (word & 0x7FFFFFFF) > 0x7F800000;
    bits_ = static_cast<std::uint16_t>((is_nan ? word | 0x400000 : word + 0x7FFF + (word >> 16 & 1)) >> 16);
  }
  operator float() const { return std::bit_cast<float>(std::uint32_t{bits_} << 16); }

 private:
  std::uint16_t bits_ = 0;
};

/// IEEE 754 binary16. Conversion rounds to nearest, with ties to even.
class Float16 {
 public:
  Float16() = default;
  explicit Float16(float value);
  operator float() const;

 private:
  std::uint16_t bits_ = 0;
};

template <class T>
inline constexpr bool kIsHalf = std::is_same_v<T, BFloat16> || std::is_same_v<T, Float16>;

}  // namespace lockstep::detail::inline libcore
