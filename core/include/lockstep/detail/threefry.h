// Threefry-2x32 with 20 rounds (Salmon et al. 2011): the one source of randomness.
#pragma once

#include <array>
#include <bit>
#include <cstdint>
#include <string_view>

namespace lockstep::detail::inline libcore {

inline constexpr std::array<int, 8> kThreefryRotations = {13, 15, 26, 6, 17, 29, 16, 24};
inline constexpr int kThreefryRounds = 20;

constexpr std::array<std::uint32_t, 3> threefry_schedule(std::uint64_t key) {
  const auto low = static_cast<std::uint32_t>(key);
  const auto high = static_cast<std::uint32_t>(key >> 32);
  return {low, high, low ^ high ^ 0x1BD11BDAU};
}

/// 64 random bits. The first word of key, counter and result is the low one.
constexpr std::uint64_t threefry(std::uint64_t key, std::uint64_t counter) {
  const auto schedule = threefry_schedule(key);
  std::uint32_t a = static_cast<std::uint32_t>(counter) + schedule[0];
  std::uint32_t b = static_cast<std::uint32_t>(counter >> 32) + schedule[1];
  for (int round = 0; round < kThreefryRounds; ++round) {
    a += b;
    b = std::rotl(b, kThreefryRotations[round % 8]) ^ a;
    if (round % 4 == 3) {
      const std::uint32_t injection = round / 4 + 1;
      a += schedule[injection % 3];
      b += schedule[(injection + 1) % 3] + injection;
    }
  }
  return a | (std::uint64_t{b} << 32);
}

/// The key of a named stream.
constexpr std::uint64_t stream_key(std::string_view name) {
  std::uint64_t key = name.size();
  for (const char letter : name) key = threefry(key, static_cast<unsigned char>(letter));
  return key;
}

/// A multiple of 2^-24 in [0, 1), which float32 and float64 hold alike.
constexpr float unit_interval(std::uint32_t bits) { return static_cast<float>(bits >> 8) * 0x1p-24F; }

}  // namespace lockstep::detail::inline libcore
