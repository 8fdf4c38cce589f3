// The product of two blocks that lie in cache, on one thread.
#pragma once

#include <array>
#include <cstdint>
#include <span>

namespace lockstep::detail::inline libaccel::cpu {

/// The most sums on the stack of a tree that is added within a kernel. Such a tree has at most 128 terms.
inline constexpr std::int64_t kMostLevels = 12;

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
  /// Each float of a and b holds two bfloat16 terms. Only if has_bfloat16().
  bool of_pairs = false;

  struct Rows {
    const float* data = nullptr;
    std::int64_t step = 0;
  };
  /// Blocks of `depth` rows of 64 floats to prefetch into the L2 cache during the product, as time allows.
  std::array<Rows, 3> upcoming = {};

  /// One product of a sum, and the merges that follow it, as in a detail::Term.
  struct Term {
    const float* a;
    const float* b;
    std::int64_t depth;
    int merges;
  };
};

void multiply_blocks(const Gemm& gemm);
/// Sums `terms`, which form one tree and replace the Gemm's own factors, and then adds each of `addends`.
/// Only the last addend may be c.
void multiply_in_order(Gemm gemm, std::span<const Gemm::Term> terms, std::span<const Gemm::Rows> addends);

/// For each of `indices`, c[16, 16] = transpose(a[depth, 16]) · b[depth, 16]. The steps go from index to
/// index.
struct Squares {
  std::span<const int> indices;
  std::int64_t depth;
  const float* a;
  const float* b;
  std::int64_t step;
  float* c;
  std::int64_t c_step;
};
void multiply_squares(const Squares& squares);

struct SourceBlock {
  const float* data;
  std::int64_t rows, columns, step;
};

void copy_block(const SourceBlock& from, float* to, std::int64_t to_step);
void add_block(const SourceBlock& from, float* to, std::int64_t to_step);
void transpose_block(const SourceBlock& from, float* to, std::int64_t to_step);

}  // namespace lockstep::detail::inline libaccel::cpu
