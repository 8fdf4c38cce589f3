#include "cpu/attention/products.h"

#include <algorithm>

namespace lockstep::detail::inline libaccel::cpu {

KeyLines::KeyLines(std::int64_t keys, std::int64_t line_depth, bool in_bfloat16, ScratchPieces& scratch)
    : depth(line_depth),
      lines(scratch.take(keys * depth / (in_bfloat16 ? 2 : 1))),
      row_pairs(scratch.take(in_bfloat16 ? ceil_div(keys, 2) * depth : 0)) {}

HeadProducts::HeadProducts(std::int64_t keys, std::int64_t widest, bool in_bfloat16, ScratchPieces& scratch)
    : in_bfloat16_(in_bfloat16),
      block_(scratch.take(kTileQueries * widest)),
      rounded_(scratch.take(in_bfloat16 ? ceil_div(keys, 2) * kTileQueries : 0)) {}

StoredRows HeadProducts::rows_of(const View& tensor, RowRange times) const {
  const std::int64_t heads = tensor.dims[2];
  const std::int64_t depth = tensor.dims[3];
  const std::int64_t first = ((row_ * tensor.dims[1] + times.begin) * heads + head_) * depth;
  return {tensor.dtype, tensor.data + first * size_of(tensor.dtype), times.size(), depth, heads * depth};
}

SourceBlock HeadProducts::floats_of(const View& tensor, RowRange times) const {
  const StoredRows rows = rows_of(tensor, times);
  const std::int64_t per_float = is_half(tensor.dtype) ? 2 : 1;
  return {reinterpret_cast<const float*>(rows.data), rows.rows, rows.columns / per_float,
          rows.step / per_float};
}

void HeadProducts::load(const View& by_key, const KeyLines& copy) const {
  const SourceBlock lines = floats_of(by_key, {0, by_key.dims[1]});
  copy_block(lines, copy.lines, lines.columns);
  if (in_bfloat16_) pair_rows(rows_of(by_key, {0, lines.rows}), copy.row_pairs);
}

void HeadProducts::store(const float* by_key, const View& result) const {
  const SourceBlock to = floats_of(result, {0, result.dims[1]});
  copy_block({by_key, to.rows, to.columns, to.columns}, const_cast<float*>(to.data), to.step);
}

ScoreTile HeadProducts::dot_products(const KeyLines& by_key, const View& by_query, float* products) const {
  const SourceBlock queries = floats_of(by_query, queries_);
  const std::int64_t depth = queries.columns;
  transpose_block(queries, block_, kTileQueries);
  multiply_blocks({keys_.size(), depth, queries.rows, by_key.lines + keys_.begin * depth, depth, 1, block_,
                   kTileQueries, products, kTileQueries, false, in_bfloat16_});
  return {products, keys_.size(), queries.rows};
}

void HeadProducts::mix(const float* tile, const KeyLines& by_key, const View& result) const {
  constexpr std::int64_t kCachedTerms = 64;
  const SourceBlock to = floats_of(result, queries_);
  const float* lines = by_key.lines + keys_.begin * to.columns;
  std::int64_t terms = keys_.size();
  if (in_bfloat16_) {
    pair_rows({DType::float32, reinterpret_cast<const std::byte*>(tile), terms, kTileQueries, kTileQueries},
              rounded_);
    tile = rounded_;
    lines = by_key.row_pairs + keys_.begin / 2 * to.columns;
    terms = ceil_div(terms, 2);
  }
  for (std::int64_t first = 0; first == 0 || first < terms; first += kCachedTerms) {
    multiply_blocks({to.rows, std::min(kCachedTerms, terms - first), to.columns, tile + first * kTileQueries,
                     1, kTileQueries, lines + first * to.columns, to.columns, block_, to.columns, first > 0,
                     in_bfloat16_});
  }
  copy_block({block_, to.rows, to.columns, to.columns}, const_cast<float*>(to.data), to.step);
}

void HeadProducts::add_to_keys(float* tile, const View& by_query, float* sums) const {
  const std::int64_t depth = by_query.dims[3];
  Gemm gemm{keys_.size(),
            queries_.size(),
            depth,
            tile,
            kTileQueries,
            1,
            block_,
            depth,
            sums + keys_.begin * depth,
            depth,
            true,
            in_bfloat16_};
  if (in_bfloat16_) {
    for (std::int64_t key = 0; queries_.size() % 2 != 0 && key < keys_.size(); ++key)
      tile[key * kTileQueries + queries_.size()] = 0;  // the last query's partner
    to_half({tile, static_cast<std::size_t>(keys_.size() * kTileQueries)}, DType::bfloat16,
            reinterpret_cast<std::byte*>(rounded_));
    pair_rows(rows_of(by_query, queries_), block_);
    gemm.a = rounded_;
    gemm.a_row_step /= 2;
    gemm.depth = ceil_div(gemm.depth, 2);
  } else {
    copy_block(floats_of(by_query, queries_), block_, depth);
  }
  multiply_blocks(gemm);
}

}  // namespace lockstep::detail::inline libaccel::cpu
