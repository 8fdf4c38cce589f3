#include "lockstep/detail/half.h"

#include <algorithm>
#include <cmath>
#include <limits>

namespace lockstep::detail::inline libcore {
namespace {

constexpr int kFractionBits = 10;
constexpr int kLowestExponent = -14;
constexpr int kSign = 0x8000, kInfinity = 0x7C00, kQuietNaN = 0x7E00;

/// The float16 bits of a non-negative number.
int magnitude_bits(float size) {
  if (std::isnan(size)) return kQuietNaN;
  if (size >= 65536) return kInfinity;
  const int exponent = std::max(std::ilogb(size), kLowestExponent);
  // A significand that rounds up to the next power of two carries into the exponent, as it should.
  const auto significand = static_cast<int>(std::nearbyint(std::ldexp(size, kFractionBits - exponent)));
  return ((exponent - kLowestExponent) << kFractionBits) + significand;
}

}  // namespace

Float16::Float16(float value)
    : bits_(static_cast<std::uint16_t>((std::signbit(value) ? kSign : 0) | magnitude_bits(std::abs(value)))) {
}

Float16::operator float() const {
  using Limits = std::numeric_limits<float>;
  const int magnitude = bits_ & ~kSign;
  const int steps = std::max((magnitude >> kFractionBits) - 1, 0);
  const auto significand = static_cast<float>(magnitude - (steps << kFractionBits));
  const float size = magnitude > kInfinity ? Limits::quiet_NaN()
                     : magnitude == kInfinity
                         ? Limits::infinity()
                         : std::ldexp(significand, steps + kLowestExponent - kFractionBits);
  return (bits_ & kSign) != 0 ? -size : size;
}

}  // namespace lockstep::detail::inline libcore
