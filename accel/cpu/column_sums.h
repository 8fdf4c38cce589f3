// The end of a fused loop's sums and moments: from a band's tiles of accumulators to one row, and from the
// bands' rows to the result.
#pragma once

#include "cpu/sum_order.h"

namespace lockstep::detail::inline libaccel::cpu {

/// Accumulators into whose row r the rows r, r + tile_rows, ... of a band have gone.
struct BandTile {
  std::int64_t band_rows, tile_rows, columns;
};

/// The accumulators of Instruction::Kind::moments.
struct MomentTiles {
  float *shifts, *sums, *squares;
};

// Both spoil the accumulators.
void fold_sums(const BandTile& tile, float* sums, float* result);
void fold_moments(const BandTile& tile, const MomentTiles& moments, float* means, float* variances);

/// Some columns of the bands' results. A band has one row, or a row of means and one of variances.
struct BandResults {
  float* data;
  std::int64_t row_step, columns;
  bool are_moments;
};

/// Leaves the result in the first band's rows.
void merge_bands(const SumOrder& order, const BandResults& bands);

}  // namespace lockstep::detail::inline libaccel::cpu
