// The product of two blocks that lie in cache, on one thread.
#pragma once

#include <array>
#include <cstdint>

namespace lockstep::detail::inline libaccel::cpu {

/// c[rows, columns] = a[rows, depth] · b[depth, columns]. Steps are in floats.
struct Gemm {
  std::int64_t rows, depth, columns;
  const float* a;
  std::int64_t a_row_step, a_depth_step;
  const float* b;
  std::int64_t b_step;
  float* c;
  std::int64_t c_step;
  bool accumulate = false;  ///< add to c instead

  struct Rows {
    const float* data = nullptr;
    std::int64_t step = 0;
  };
  /// Blocks of `depth` rows of 64 floats to prefetch into the L2 cache during the product, as time allows.
  std::array<Rows, 3> upcoming = {};
};

void multiply_blocks(const Gemm& gemm);

struct SourceBlock {
  const float* data;
  std::int64_t rows, columns, step;
};

void copy_block(const SourceBlock& from, float* to, std::int64_t to_step);
void transpose_block(const SourceBlock& from, float* to, std::int64_t to_step);

}  // namespace lockstep::detail::inline libaccel::cpu
