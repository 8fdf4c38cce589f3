#pragma once

#include <cstdint>

#include "lockstep/detail/communicator.h"

namespace lockstep::detail::inline libcore {

/// The grain of default_grain(), for whichever size a batch has.
inline constexpr std::int64_t kDefaultGrain = 0;
/// Even shares, each summed in the device's own order. This is for devices that promise no bits.
inline constexpr std::int64_t kOneGrainPerRank = -1;

/// An eighth of the batch, but at most 32 rows. Finer grains cost time, and coarser ones leave ranks idle.
std::int64_t default_grain(std::int64_t batch);

/// A global batch, cut into grains of a fixed number of rows. A sum over the batch is the SumTree of the
/// grains' sums, and a rank holds whole grains, so no sum depends on the ranks.
class BatchSplit {
 public:
  BatchSplit(std::int64_t batch, std::int64_t grain, int ranks);

  std::int64_t batch() const { return batch_; }
  int ranks() const { return ranks_; }
  bool has_fixed_order() const { return grain_ != kOneGrainPerRank; }
  /// The rows of each grain but the last, if the order is fixed.
  std::int64_t grain() const { return grain_; }
  SumTree tree() const;

  RowRange rows_in(RowRange grains) const;
  /// The reverse of rows_in(), if the order is fixed.
  RowRange grains_in(RowRange rows) const;
  /// Both are empty for a rank beyond the grains.
  RowRange grains_of(int rank) const { return tree().share({rank, rank + 1}, ranks_); }
  RowRange rows_of(int rank) const { return rows_in(grains_of(rank)); }

 private:
  std::int64_t batch_, grain_;
  int ranks_;
};

/// A rank's part of every batch.
struct BatchShare {
  Rank rank;
  std::int64_t grain = kDefaultGrain;

  BatchSplit split(std::int64_t batch) const { return {batch, grain, rank.count}; }
  RowRange rows(std::int64_t batch) const { return split(batch).rows_of(rank.index); }
};

}  // namespace lockstep::detail::inline libcore
