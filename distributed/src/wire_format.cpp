#include "wire_format.h"

#include <algorithm>
#include <bit>
#include <cmath>

namespace lockstep::detail::inline libdistributed {
namespace {

std::uint16_t to_bfloat16(float value) {
  constexpr std::uint32_t kNan = 0x7fc00000;
  const auto bits = std::bit_cast<std::uint32_t>(value);
  return static_cast<std::uint16_t>((std::isnan(value) ? kNan : bits + 0x7fff + ((bits >> 16) & 1)) >> 16);
}

float from_bfloat16(std::uint16_t bits) {
  return std::bit_cast<float>(static_cast<std::uint32_t>(bits) << 16);
}

}  // namespace

void WireFormat::encode(std::span<const float> values, std::byte* wire) const {
  if (bfloat16) {
    std::ranges::transform(values, reinterpret_cast<std::uint16_t*>(wire),
                           [](float x) { return to_bfloat16(x); });
  } else {
    std::ranges::copy(std::as_bytes(values), wire);
  }
}

void WireFormat::decode(const std::byte* wire, std::span<float> values) const {
  if (bfloat16) {
    const auto* terms = reinterpret_cast<const std::uint16_t*>(wire);
    std::transform(terms, terms + values.size(), values.data(),
                   [](std::uint16_t x) { return from_bfloat16(x); });
  } else {
    std::copy_n(reinterpret_cast<const float*>(wire), values.size(), values.data());
  }
}

}  // namespace lockstep::detail::inline libdistributed
