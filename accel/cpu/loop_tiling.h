#pragma once

#include <algorithm>
#include <vector>

#include "cpu/simd.h"
#include "cpu/sum_order.h"

namespace lockstep::detail::inline libaccel::cpu {

/// How a loop walks its domain, seen as rows of the last axis. A tile is several whole rows, or a piece of
/// one. A strip is a series of tiles over one band of rows and the same columns. It has accumulators of its
/// own, and belongs to one thread.
class Tiling {
 public:
  struct Area {
    std::int64_t rows, columns;
    bool whole_rows = false;  ///< a tile grows to hold a long row
  };
  struct Strip {
    std::int64_t first_column, columns, first_row, end_row;
  };

  /// Bands for sums, which fix their order. One row of `summed` has `per_row` of the area's.
  Tiling(const Area& area, const SummedRows& summed, std::int64_t per_row) : Tiling(area) {
    constexpr std::int64_t kBandTiles = 64;
    for (std::size_t result = 0; result < summed.results.size(); ++result) {
      orders_.push_back(summed.order(result, {per_row, kBandTiles * tile_rows_, tile_rows_}));
      for (const Addend& band : orders_.back()) bands_.push_back(band.range);
    }
  }
  /// Bands for a loop without sums, enough for this many tasks.
  Tiling(const Area& area, int tasks) : Tiling(area) {
    const std::int64_t tiles = ceil_div(rows_, tile_rows_);
    const std::int64_t count = std::min(ceil_div(tasks, ceil_div(columns_, tile_floats_)), tiles);
    const auto edge = [&](std::int64_t band) { return std::min(tiles * band / count * tile_rows_, rows_); };
    for (std::int64_t band = 0; band < count; ++band) bands_.push_back({edge(band), edge(band + 1)});
  }

  std::int64_t rows() const { return rows_; }
  std::int64_t columns() const { return columns_; }
  std::int64_t tile_rows() const { return tile_rows_; }
  /// The room for a tile.
  std::int64_t tile_floats() const { return tile_floats_; }
  /// How far on in memory the next tile lies.
  std::int64_t tile_step() const { return rows_ == 1 ? kTile : tile_rows_ * columns_; }
  std::int64_t bands() const { return std::ssize(bands_); }
  /// The bands of each of a sum's results.
  const std::vector<SumOrder>& orders() const { return orders_; }
  /// Strips over the same columns are consecutive.
  std::int64_t strips() const { return ceil_div(columns_, tile_floats_) * bands(); }

  Strip strip(std::int64_t index) const {
    const std::int64_t first_column = (bands() == 1 ? index : index / bands()) * tile_floats_;
    const RowRange band = bands_[bands() == 1 ? 0 : index % bands()];
    return {first_column, std::min(tile_floats_, columns_ - first_column), band.begin, band.end};
  }

 private:
  explicit Tiling(const Area& area)
      : rows_(area.rows),
        columns_(area.columns),
        tile_rows_(std::max<std::int64_t>(kTile / columns_, 1)),
        tile_floats_(area.whole_rows ? ceil_div(columns_, kTile) * kTile : kTile) {}

  std::int64_t rows_, columns_, tile_rows_, tile_floats_;
  std::vector<RowRange> bands_;
  std::vector<SumOrder> orders_;
};

}  // namespace lockstep::detail::inline libaccel::cpu
