// Weighted sums of lines of numbers, which is what resizing comes to.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "lockstep/dtype.h"

namespace lockstep::detail::inline libaccel::cpu {

struct LineTap {
  std::int64_t line;
  float weight;
};
using LineFilter = std::vector<LineTap>;

/// Lines of float32 or bfloat16, one after the other.
struct Lines {
  DType dtype;
  const std::byte* data;
  std::int64_t length;
};

/// Writes a line for each filter.
void filter_lines(std::span<const LineFilter> filters, const Lines& lines, float* out);

}  // namespace lockstep::detail::inline libaccel::cpu
