// Floats as they travel between hosts: unchanged, or as bfloat16.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

namespace lockstep::detail::inline libdistributed {

struct WireFormat {
  bool bfloat16 = false;

  std::int64_t width() const { return bfloat16 ? 2 : 4; }
  /// Rounds to the nearest, with ties to even, and keeps NaN.
  void encode(std::span<const float> values, std::byte* wire) const;
  void decode(const std::byte* wire, std::span<float> values) const;
};

}  // namespace lockstep::detail::inline libdistributed
