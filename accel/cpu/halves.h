// Conversions between float32 and the 16-bit types, a tile at a time.
#pragma once

#include <cstddef>
#include <span>

#include "lockstep/dtype.h"

namespace lockstep::detail::inline libaccel::cpu {

void from_half(DType dtype, const std::byte* from, std::span<float> to);
void to_half(std::span<const float> from, DType dtype, std::byte* to);

}  // namespace lockstep::detail::inline libaccel::cpu
