#pragma once

#include "cpu/attention/softmax.h"
#include "cpu/gemm.h"
#include "cpu/halves.h"
#include "lockstep/detail/op.h"

namespace lockstep::detail::inline libaccel::cpu {

/// Hands out pieces of a thread's scratch memory, in whole cache lines. Without memory, it only counts them.
class ScratchPieces {
 public:
  explicit ScratchPieces(float* memory) : memory_(memory) {}
  std::int64_t floats() const { return floats_; }
  float* take(std::int64_t count) {
    float* const piece = memory_ == nullptr ? nullptr : memory_ + floats_;
    floats_ += ceil_div(count, 16) * 16;
    return piece;
  }

 private:
  float* memory_;
  std::int64_t floats_ = 0;
};

/// A copy of one head's keys or values. In their tensor they lie far apart, and would crowd a few cache sets.
struct KeyLines {
  std::int64_t depth;
  float* lines;
  float* row_pairs;  ///< in bfloat16, the same with each two lines interleaved

  KeyLines(std::int64_t keys, std::int64_t line_depth, bool in_bfloat16, ScratchPieces& scratch);
};

/// The matrix products of one head, on tensors of [rows, time, heads, depth] in float32 or bfloat16.
class HeadProducts {
 public:
  HeadProducts(std::int64_t keys, std::int64_t widest, bool in_bfloat16, ScratchPieces& scratch);

  void choose_head(std::int64_t row, std::int64_t head) {
    row_ = row;
    head_ = head;
  }
  /// The keys must start at an even one.
  void choose_tile(RowRange queries, RowRange keys) {
    queries_ = queries;
    keys_ = keys;
  }

  void load(const View& by_key, const KeyLines& copy) const;
  /// Writes a float32 line for each key.
  void store(const float* by_key, const View& result) const;

  /// The dot products of the tile's keys and queries.
  ScoreTile dot_products(const KeyLines& by_key, const View& by_query, float* products) const;
  /// Writes for each query the sum of the lines `by_key`, times the tile's factors.
  void mix(const float* tile, const KeyLines& by_key, const View& result) const;
  /// Adds to each key's sum the lines `by_query`, times the tile's factors.
  void add_to_keys(float* tile, const View& by_query, float* sums) const;

 private:
  StoredRows rows_of(const View& tensor, RowRange times) const;
  /// In bfloat16, a float holds two neighbours of a line.
  SourceBlock floats_of(const View& tensor, RowRange times) const;

  bool in_bfloat16_;
  float *block_, *rounded_;
  std::int64_t row_ = 0, head_ = 0;
  RowRange queries_, keys_;
};

}  // namespace lockstep::detail::inline libaccel::cpu
