#include "cpu/gemm.h"

#include <algorithm>
#include <array>
#include <utility>

#include "lockstep/detail/simd_targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/gemm.cpp"
#include <hwy/foreach_target.h>  // includes this file again for each target
// Keep after foreach_target.h.
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace lockstep::detail::inline libaccel::cpu::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;
using Floats = hn::ScalableTag<float>;
using Vec = hn::Vec<Floats>;
constexpr Floats kFloats;
constexpr std::int64_t kLanes = hn::MaxLanes(kFloats);
constexpr std::int64_t kLineFloats = 16, kLinesPerRow = 4;
/// Six rows of this many sums, and a row of b, fill the registers.
constexpr int kVectors = HWY_REGISTERS / 8;

/// Up to `Vectors` vectors of adjacent columns. If `Ragged`, the last vector is not full.
template <int Vectors, bool Ragged>
struct Panel {
  std::int64_t first, columns;

  HWY_INLINE Vec load(const float* row, int vector) const {
    if (Ragged && vector == Vectors - 1)
      return hn::LoadN(kFloats, row + vector * kLanes, columns - vector * kLanes);
    return hn::LoadU(kFloats, row + vector * kLanes);
  }
  HWY_INLINE void store(Vec value, float* row, int vector) const {
    if (Ragged && vector == Vectors - 1)
      return hn::StoreN(value, kFloats, row + vector * kLanes, columns - vector * kLanes);
    hn::StoreU(value, kFloats, row + vector * kLanes);
  }

  template <int Rows>
  HWY_NOINLINE void multiply_rows(const Gemm& gemm, std::int64_t first_row, Gemm::Rows upcoming) const {
    const Panel panel = *this;  // a local copy, which the compiler knows that no store aliases
    const Gemm g = gemm;
    const float* a = g.a + first_row * g.a_row_step;
    const float* b = g.b + first;
    float* c = g.c + first_row * g.c_step + first;
    std::array<Vec, std::size_t{Rows} * Vectors> sums;
    HWY_UNROLL(24)
    for (int at = 0; at < Rows * Vectors; ++at) sums[at] = hn::Zero(kFloats);
    for (std::int64_t left = g.depth; left > 0;
         --left, a += g.a_depth_step, b += g.b_step, upcoming.data += upcoming.step) {
      __builtin_prefetch(upcoming.data, 0, 2);
      std::array<Vec, Vectors> factors;
      HWY_UNROLL(4)
      for (int vector = 0; vector < Vectors; ++vector) factors[vector] = panel.load(b, vector);
      HWY_UNROLL(6)
      for (int row = 0; row < Rows; ++row) {
        const Vec factor = hn::Set(kFloats, a[row * g.a_row_step]);
        HWY_UNROLL(4)
        for (int vector = 0; vector < Vectors; ++vector)
          sums[row * Vectors + vector] = hn::MulAdd(factor, factors[vector], sums[row * Vectors + vector]);
      }
    }
    HWY_UNROLL(24)
    for (int at = 0; at < Rows * Vectors; ++at) {
      float* row = c + at / Vectors * g.c_step;
      panel.store(g.accumulate ? hn::Add(sums[at], panel.load(row, at % Vectors)) : sums[at], row,
                  at % Vectors);
    }
  }

  void multiply(const Gemm& gemm) const {
    for (std::int64_t row = 0, turn = first / kLanes / kVectors * (gemm.rows / 6); row < gemm.rows; ++turn) {
      // Each iteration prefetches one cache line of each row of an upcoming block.
      Gemm::Rows upcoming{gemm.b, 0};
      const std::int64_t block = turn / kLinesPerRow;
      if (block < std::ssize(gemm.upcoming) && gemm.upcoming[block].data != nullptr) {
        upcoming = gemm.upcoming[block];
        upcoming.data += turn % kLinesPerRow * kLineFloats;
      }
      const std::int64_t left = gemm.rows - row;
      if (left >= 6 && left != 8) {  // 4 + 4 keeps more sums under way than 6 + 2
        multiply_rows<6>(gemm, std::exchange(row, row + 6), upcoming);
      } else if (left >= 4) {
        multiply_rows<4>(gemm, std::exchange(row, row + 4), upcoming);
      } else {
        multiply_rows<1>(gemm, row++, upcoming);
      }
    }
  }
};

template <int Vectors>
void multiply_panel(const Gemm& gemm, std::int64_t first, std::int64_t columns) {
  if constexpr (Vectors > 1) {
    if (columns <= (Vectors - 1) * kLanes) return multiply_panel<Vectors - 1>(gemm, first, columns);
  }
  if (columns == Vectors * kLanes) return Panel<Vectors, false>{first, columns}.multiply(gemm);
  Panel<Vectors, true>{first, columns}.multiply(gemm);
}

void multiply_blocks_with(const Gemm& gemm) {
  for (std::int64_t first = 0; first < gemm.columns; first += kVectors * kLanes)
    multiply_panel<kVectors>(gemm, first, std::min(kVectors * kLanes, gemm.columns - first));
}

void copy_block_with(const SourceBlock& block, float* to, std::int64_t to_step) {
  auto [from, rows, columns, step] = block;
  for (; rows > 0; --rows, from += step, to += to_step) {
    std::int64_t at = 0;
    for (; at + kLanes <= columns; at += kLanes) hn::StoreU(hn::LoadU(kFloats, from + at), kFloats, to + at);
    if (at < columns) hn::StoreN(hn::LoadN(kFloats, from + at, columns - at), kFloats, to + at, columns - at);
  }
}

HWY_INLINE void transpose_4x4(const float* from, std::int64_t step, float* to, std::int64_t to_step) {
#if HWY_TARGET == HWY_SCALAR
  for (int at = 0; at < 16; ++at) to[at % 4 * to_step + at / 4] = from[at / 4 * step + at % 4];
#else
  constexpr hn::Full128<float> kFour;
  const auto row = [&](int index) HWY_ATTR { return hn::LoadU(kFour, from + index * step); };
  const auto store_two = [&](auto rows01, auto rows23, float* out) HWY_ATTR {
    hn::StoreU(hn::ConcatLowerLower(kFour, rows23, rows01), kFour, out);
    hn::StoreU(hn::ConcatUpperUpper(kFour, rows23, rows01), kFour, out + to_step);
  };
  const std::array rows = {row(0), row(1), row(2), row(3)};
  store_two(hn::InterleaveLower(kFour, rows[0], rows[1]), hn::InterleaveLower(kFour, rows[2], rows[3]), to);
  store_two(hn::InterleaveUpper(kFour, rows[0], rows[1]), hn::InterleaveUpper(kFour, rows[2], rows[3]),
            to + 2 * to_step);
#endif
}

void transpose_block_with(const SourceBlock& block, float* to, std::int64_t to_step) {
  const auto [from, rows, columns, step] = block;
  const std::int64_t even_rows = rows / 4 * 4;
  const std::int64_t even_columns = columns / 4 * 4;
  for (std::int64_t row = 0; row < even_rows; row += 4) {
    for (std::int64_t column = 0; column < even_columns; column += 4)
      transpose_4x4(from + row * step + column, step, to + column * to_step + row, to_step);
  }
  for (std::int64_t row = 0; row < rows; ++row) {
    for (std::int64_t column = row < even_rows ? even_columns : 0; column < columns; ++column)
      to[column * to_step + row] = from[row * step + column];
  }
}

}  // namespace
}  // namespace lockstep::detail::inline libaccel::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace lockstep::detail::inline libaccel::cpu {

HWY_EXPORT(multiply_blocks_with);
HWY_EXPORT(copy_block_with);
HWY_EXPORT(transpose_block_with);

void multiply_blocks(const Gemm& gemm) { HWY_DYNAMIC_DISPATCH(multiply_blocks_with)(gemm); }

void copy_block(const SourceBlock& from, float* to, std::int64_t to_step) {
  HWY_DYNAMIC_DISPATCH(copy_block_with)(from, to, to_step);
}

void transpose_block(const SourceBlock& from, float* to, std::int64_t to_step) {
  HWY_DYNAMIC_DISPATCH(transpose_block_with)(from, to, to_step);
}

}  // namespace lockstep::detail::inline libaccel::cpu
#endif
