// Conversions between float32 and the 16-bit types, a tile at a time.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "lockstep/dtype.h"

namespace lockstep::detail::inline libaccel::cpu {

void from_half(DType dtype, const std::byte* from, std::span<float> to);
void to_half(std::span<const float> from, DType dtype, std::byte* to);

/// Some rows of float32 or bfloat16. The step is in elements.
struct StoredRows {
  DType dtype;
  const std::byte* data;
  std::int64_t rows, columns, step;
};
/// Writes half as many rows, without gaps, in which a float holds the bfloat16 of two rows. An odd last row
/// is paired with zeros.
void pair_rows(const StoredRows& from, float* to);

}  // namespace lockstep::detail::inline libaccel::cpu
