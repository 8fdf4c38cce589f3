#include "cpu/column_sums.h"

#include <algorithm>
#include <array>

#include "cpu/gemm.h"
#include "cpu/simd.h"

namespace lockstep::detail::inline libaccel::cpu {
namespace {

std::int64_t rows_used(const BandTile& tile) { return std::min(tile.band_rows, tile.tile_rows); }

/// Adds all rows to the first, by halves.
void fold_rows(const BandTile& tile, float* values) {
  for (std::int64_t rows = rows_used(tile); rows > 1; rows -= rows / 2)
    add_block({values + (rows - rows / 2) * tile.columns, 1, rows / 2 * tile.columns, 0}, values, 0);
}

/// Calls `visit(element, column, count)` for each accumulator, into which `count` rows have gone.
void for_each_accumulator(const BandTile& tile, const auto& visit) {
  const std::int64_t fewest = tile.band_rows / tile.tile_rows;
  const std::int64_t fuller_rows = tile.band_rows % tile.tile_rows;
  for (std::int64_t row = 0; row < rows_used(tile); ++row) {
    const auto count = static_cast<float>(row < fuller_rows ? fewest + 1 : fewest);
#pragma omp simd
    for (std::int64_t column = 0; column < tile.columns; ++column)
      visit(row * tile.columns + column, column, count);
  }
}

}  // namespace

void fold_sums(const BandTile& tile, float* sums, float* result) {
  fold_rows(tile, sums);
  std::copy_n(sums, tile.columns, result);
}

// Each accumulator has its own shift. The sums move to the first row's, and the squares to the mean.
void fold_moments(const BandTile& tile, const MomentTiles& moments, float* means, float* variances) {
  const float* const shifts = moments.shifts;
  const float* const sums = moments.sums;
  float* const squares = moments.squares;
  const auto rows = static_cast<float>(tile.band_rows);
  std::array<float, kTile> offsets;
  for_each_accumulator(tile, [&](std::int64_t at, std::int64_t column, float count) {
    offsets[at] = sums[at] + count * (shifts[at] - shifts[column]);
  });
  fold_rows(tile, offsets.data());
  for (std::int64_t column = 0; column < tile.columns; ++column) offsets[column] /= rows;
  for_each_accumulator(tile, [&](std::int64_t at, std::int64_t column, float count) {
    const float gap = shifts[at] - shifts[column] - offsets[column];
    squares[at] += gap * (2 * sums[at] + count * gap);
  });
  fold_rows(tile, squares);
#pragma omp simd
  for (std::int64_t column = 0; column < tile.columns; ++column) {
    means[column] = shifts[column] + offsets[column];
    variances[column] = std::max(squares[column] / rows, 0.F);
  }
}

void merge_bands(const SumOrder& order, const BandResults& bands) {
  struct Sample {
    float* data;
    std::int64_t rows;
  };
  std::array<Sample, kDeepestStack> stack;
  Sample* top = stack.data();
  float* next = bands.data;
  for (const Addend& band : order) {
    *top = {next, band.range.size()};
    next += (bands.are_moments ? 2 : 1) * bands.row_step;
    for (int merge = 0; merge < band.merges; ++merge) {
      const Sample later = *top--;
      float* const first = top->data;
      top->rows += later.rows;
      if (!bands.are_moments) {
        add_block({later.data, 1, bands.columns, 0}, first, 0);
        continue;
      }
      const auto share = static_cast<float>(static_cast<double>(later.rows) / static_cast<double>(top->rows));
#pragma omp simd
      for (std::int64_t at = 0; at < bands.columns; ++at)
        merge_moments(first[at], first[bands.row_step + at], later.data[at], later.data[bands.row_step + at],
                      share);
    }
    ++top;
  }
}

}  // namespace lockstep::detail::inline libaccel::cpu
