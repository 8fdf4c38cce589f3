#include "cpu/gemm.h"

#include <algorithm>
#include <array>
#include <utility>

#include "lockstep/detail/simd_targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/gemm.cpp"
#include <hwy/foreach_target.h>  // includes this file again for each target
// Keep after foreach_target.h.
#include "cpu/vectors-inl.h"

HWY_BEFORE_NAMESPACE();
namespace lockstep::detail::inline libaccel::cpu::HWY_NAMESPACE {
namespace {

constexpr std::int64_t kLineFloats = 16, kLinesPerRow = 4;
/// Six rows of this many sums, and a row of b, fill the registers.
constexpr int kVectors = HWY_REGISTERS / 8;

struct NoOrder {};
template <bool Pairs>
struct Order {
  std::span<const Gemm::Term> terms;
  std::span<const Gemm::Rows> addends;
};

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
  using Sums = std::array<Vec, std::size_t{Rows} * Vectors>;

  template <int Rows, bool Pairs = false>
  HWY_INLINE void multiply_term(const Gemm& g, const float* a, const float* b, std::int64_t depth,
                                Sums<Rows>& sums, Gemm::Rows& upcoming) const {
    HWY_UNROLL(24)
    for (int at = 0; at < Rows * Vectors; ++at) sums[at] = hn::Zero(kFloats);
    for (; depth > 0; --depth, a += g.a_depth_step, b += g.b_step, upcoming.data += upcoming.step) {
      __builtin_prefetch(upcoming.data, 0, 2);
      std::array<Vec, Vectors> factors;
      HWY_UNROLL(4)
      for (int vector = 0; vector < Vectors; ++vector) factors[vector] = load(b, vector);
      HWY_UNROLL(6)
      for (int row = 0; row < Rows; ++row) {
        const Vec factor = hn::Set(kFloats, a[row * g.a_row_step]);
        HWY_UNROLL(4)
        for (int vector = 0; vector < Vectors; ++vector) {
          Vec& sum = sums[row * Vectors + vector];
          sum = multiply_add<Pairs>(factor, factors[vector], sum);
        }
      }
    }
  }

  template <int Rows>
  HWY_NOINLINE void multiply_rows(const Gemm& gemm, NoOrder /*order*/, std::int64_t first_row,
                                  Gemm::Rows upcoming) const {
    const Panel panel = *this;  // a local copy, which the compiler knows that no store aliases
    const Gemm g = gemm;
    float* c = g.c + first_row * g.c_step + first;
    Sums<Rows> sums;
    panel.multiply_term<Rows>(g, g.a + first_row * g.a_row_step, g.b + first, g.depth, sums, upcoming);
    HWY_UNROLL(24)
    for (int at = 0; at < Rows * Vectors; ++at) {
      float* row = c + at / Vectors * g.c_step;
      panel.store(g.accumulate ? hn::Add(sums[at], panel.load(row, at % Vectors)) : sums[at], row,
                  at % Vectors);
    }
  }

  template <int Rows, bool Pairs>
  HWY_NOINLINE void multiply_rows(const Gemm& gemm, const Order<Pairs>& order, std::int64_t first_row,
                                  Gemm::Rows upcoming) const {
    const Panel panel = *this;
    const Gemm g = gemm;
    Sums<Rows> sums;
    std::array<Sums<Rows>, kMostLevels> stack;
    auto* top = stack.data();
    for (const Gemm::Term* term = order.terms.data();; ++term, ++top) {
      panel.multiply_term<Rows, Pairs>(g, term->a + first_row * g.a_row_step, term->b + panel.first,
                                       term->depth, sums, upcoming);
      for (int merge = term->merges; merge > 0; --merge) {
        --top;
        HWY_UNROLL(24)
        for (int at = 0; at < Rows * Vectors; ++at) sums[at] = hn::Add(sums[at], (*top)[at]);
      }
      if (term == &order.terms.back()) break;
      HWY_UNROLL(24)
      for (int at = 0; at < Rows * Vectors; ++at) (*top)[at] = sums[at];
    }
    for (const Gemm::Rows addend : order.addends) {
      const float* rows = addend.data + first_row * addend.step + panel.first;
      HWY_UNROLL(24)
      for (int at = 0; at < Rows * Vectors; ++at)
        sums[at] = hn::Add(sums[at], panel.load(rows + at / Vectors * addend.step, at % Vectors));
    }
    float* c = g.c + first_row * g.c_step + panel.first;
    HWY_UNROLL(24)
    for (int at = 0; at < Rows * Vectors; ++at)
      panel.store(sums[at], c + at / Vectors * g.c_step, at % Vectors);
  }

  void multiply(const Gemm& gemm, const auto& order) const {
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
        multiply_rows<6>(gemm, order, std::exchange(row, row + 6), upcoming);
      } else if (left >= 4) {
        multiply_rows<4>(gemm, order, std::exchange(row, row + 4), upcoming);
      } else {
        multiply_rows<1>(gemm, order, row++, upcoming);
      }
    }
  }
};

template <int Vectors>
void multiply_panel(const Gemm& gemm, const auto& order, std::int64_t first, std::int64_t columns) {
  if constexpr (Vectors > 1) {
    if (columns <= (Vectors - 1) * kLanes) return multiply_panel<Vectors - 1>(gemm, order, first, columns);
  }
  if (columns == Vectors * kLanes) return Panel<Vectors, false>{first, columns}.multiply(gemm, order);
  Panel<Vectors, true>{first, columns}.multiply(gemm, order);
}

void multiply_panels(const Gemm& gemm, const auto& order) {
  for (std::int64_t first = 0; first < gemm.columns; first += kVectors * kLanes)
    multiply_panel<kVectors>(gemm, order, first, std::min(kVectors * kLanes, gemm.columns - first));
}

void multiply_blocks_with(const Gemm& gemm) { multiply_panels(gemm, NoOrder()); }

void multiply_in_order_with(const Gemm& gemm, std::span<const Gemm::Term> terms,
                            std::span<const Gemm::Rows> addends) {
  if (gemm.of_pairs) return multiply_panels(gemm, Order<true>{terms, addends});
  multiply_panels(gemm, Order<false>{terms, addends});
}

constexpr std::int64_t kSide = 16;

template <int Rows>
HWY_INLINE void multiply_square_rows(const float* a, const float* b, std::int64_t depth, float* c,
                                     const float* upcoming) {
  constexpr int kAcross = kSide / kLanes;
  std::array<Vec, std::size_t{Rows} * kAcross> sums;
  HWY_UNROLL(24)
  for (int at = 0; at < Rows * kAcross; ++at) sums[at] = hn::Zero(kFloats);
  for (std::int64_t term = 0; term < depth * kSide; term += kSide) {
    __builtin_prefetch(upcoming + term);
    std::array<Vec, kAcross> factors;
    HWY_UNROLL(4)
    for (int vector = 0; vector < kAcross; ++vector)
      factors[vector] = hn::LoadU(kFloats, b + term + vector * kLanes);
    HWY_UNROLL(16)
    for (int row = 0; row < Rows; ++row) {
      const Vec factor = hn::Set(kFloats, a[term + row]);
      HWY_UNROLL(4)
      for (int vector = 0; vector < kAcross; ++vector)
        sums[row * kAcross + vector] = hn::MulAdd(factor, factors[vector], sums[row * kAcross + vector]);
    }
  }
  HWY_UNROLL(24)
  for (int at = 0; at < Rows * kAcross; ++at) hn::StoreU(sums[at], kFloats, c + at * kLanes);
}

void multiply_squares_with(const Squares& squares) {
  const auto [indices, depth, first_a, first_b, step, first_c, c_step] = squares;
  for (const int index : indices) {
    const float* a = first_a + index * step;
    const float* b = first_b + index * step;
    float* c = first_c + index * c_step;
    if constexpr (kLanes == kSide) {
      multiply_square_rows<kSide>(a, b, depth, c, b + 2 * step);
    } else {
      multiply_square_rows<6>(a, b, depth, c, b + 2 * step);
      multiply_square_rows<6>(a + 6, b, depth, c + 6 * kSide, a + 2 * step);
      multiply_square_rows<4>(a + 12, b, depth, c + 12 * kSide, a);
    }
  }
}

void add_block_with(const SourceBlock& block, float* to, std::int64_t to_step) {
  auto [from, rows, columns, step] = block;
  for (; rows > 0; --rows, from += step, to += to_step) {
    std::int64_t at = 0;
    HWY_UNROLL(2)
    for (; at + kLanes <= columns; at += kLanes)
      hn::StoreU(hn::Add(hn::LoadU(kFloats, to + at), hn::LoadU(kFloats, from + at)), kFloats, to + at);
    for (; at < columns; ++at) to[at] += from[at];
  }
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
HWY_EXPORT(multiply_in_order_with);
HWY_EXPORT(multiply_squares_with);
HWY_EXPORT(add_block_with);
HWY_EXPORT(copy_block_with);
HWY_EXPORT(transpose_block_with);

void multiply_blocks(const Gemm& gemm) {
  if (!gemm.of_pairs) return HWY_DYNAMIC_DISPATCH(multiply_blocks_with)(gemm);
  const Gemm::Term term{gemm.a, gemm.b, gemm.depth, 0};
  const Gemm::Rows earlier{gemm.c, gemm.c_step};
  HWY_DYNAMIC_DISPATCH(multiply_in_order_with)(gemm, {&term, 1}, {&earlier, gemm.accumulate ? 1U : 0U});
}

void multiply_in_order(Gemm gemm, std::span<const Gemm::Term> terms, std::span<const Gemm::Rows> addends) {
  gemm.a = terms.front().a;
  gemm.b = terms.front().b;
  gemm.depth = terms.front().depth;
  gemm.accumulate = addends.size() == 1 && addends.front().data == gemm.c;
  if (terms.size() == 1 && (addends.empty() || gemm.accumulate)) return multiply_blocks(gemm);
  HWY_DYNAMIC_DISPATCH(multiply_in_order_with)(gemm, terms, addends);
}

void multiply_squares(const Squares& squares) { HWY_DYNAMIC_DISPATCH(multiply_squares_with)(squares); }

void add_block(const SourceBlock& from, float* to, std::int64_t to_step) {
  HWY_DYNAMIC_DISPATCH(add_block_with)(from, to, to_step);
}

void copy_block(const SourceBlock& from, float* to, std::int64_t to_step) {
  HWY_DYNAMIC_DISPATCH(copy_block_with)(from, to, to_step);
}

void transpose_block(const SourceBlock& from, float* to, std::int64_t to_step) {
  HWY_DYNAMIC_DISPATCH(transpose_block_with)(from, to, to_step);
}

}  // namespace lockstep::detail::inline libaccel::cpu
#endif
