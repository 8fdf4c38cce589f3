#pragma once

#include <cstddef>
#include <span>

namespace lockstep::detail::inline libdata {

/// Writes each byte / 255, and meanwhile fetches as many bytes from `upcoming` into the cache.
void scale_pixels(std::span<const std::byte> pixels, float* out, const std::byte* upcoming);

}  // namespace lockstep::detail::inline libdata
