// Weighted sums of lines of numbers, which is what resizing comes to.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "lockstep/dtype.h"

namespace lockstep::detail::inline libaccel::cpu {

struct Ingredient {
  std::int64_t line;
  float weight;
};
using Mixture = std::vector<Ingredient>;

/// Lines of float32 or bfloat16, one after the other.
struct Lines {
  DType dtype;
  const std::byte* data;
  std::int64_t length;
};

/// Writes a line for each mixture.
void mix_lines(std::span<const Mixture> mixtures, const Lines& lines, float* out);

}  // namespace lockstep::detail::inline libaccel::cpu
