// The numbers of a RandomDraw, in vector code.
#pragma once

#include <cstdint>
#include <span>

namespace lockstep::detail::inline libaccel::cpu {

/// These fill `out` from a Threefry stream, starting at element `first`.
void fill_uniform(std::uint64_t key, std::int64_t first, std::span<float> out);
void fill_normal(std::uint64_t key, std::int64_t first, std::span<float> out);

}  // namespace lockstep::detail::inline libaccel::cpu
