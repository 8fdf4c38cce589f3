// Seeded choices that are the same on every platform, unlike those of <random>.
#pragma once

#include <bit>
#include <cstdint>
#include <numeric>
#include <span>
#include <utility>

#include "lockstep/detail/threefry.h"

namespace lockstep::detail::inline libdata {

/// The key of one of the many draws, such as epochs, that a seed gives for a purpose.
constexpr std::uint64_t draw_key(std::string_view purpose, std::int64_t seed, std::int64_t draw = 0) {
  return threefry(threefry(stream_key(purpose), seed), draw);
}

/// A number in [0, bound). Its bias is at most bound / 2^64.
constexpr std::int64_t random_below(std::int64_t bound, std::uint64_t key, std::uint64_t counter) {
  return static_cast<std::int64_t>(threefry(key, counter) % bound);
}

/// Reorders `items` at random (Fisher and Yates).
inline void shuffle(std::span<std::int64_t> items, std::uint64_t key) {
  for (std::int64_t last = std::ssize(items) - 1; last > 0; --last) {
    std::swap(items[last], items[random_below(last + 1, key, last)]);
  }
}

/// Fills `order` with a permutation of its own indices.
inline void permute(std::span<std::int64_t> order, std::uint64_t key) {
  std::iota(order.begin(), order.end(), 0);
  shuffle(order, key);
}

/// The element at `index` of a permutation of [0, count) that needs no memory. It is a Feistel network over
/// the next power of four, applied again until the result is in range.
constexpr std::int64_t permuted(std::int64_t index, std::int64_t count, std::uint64_t key) {
  constexpr std::uint64_t kRounds = 6;
  const int half = (65 - std::countl_zero(static_cast<std::uint64_t>(count - 1))) / 2;
  const std::uint64_t mask = (std::uint64_t{1} << half) - 1;
  do {
    std::uint64_t left = static_cast<std::uint64_t>(index) >> half, right = index & mask;
    for (std::uint64_t round = 0; round < kRounds; ++round)
      left = std::exchange(right, left ^ (threefry(key, right * kRounds + round) & mask));
    index = static_cast<std::int64_t>(left << half | right);
  } while (index >= count);
  return index;
}

}  // namespace lockstep::detail::inline libdata
