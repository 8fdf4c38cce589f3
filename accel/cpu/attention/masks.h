#pragma once

#include "cpu/attention/softmax.h"
#include "lockstep/detail/ops/attention.h"

namespace lockstep::detail::inline libaccel::cpu {

/// Which keys some queries of one head may see.
class TileMasks {
 public:
  TileMasks(const Attention& op, const KernelArgs& args, std::int64_t row, std::int64_t head,
            RowRange queries)
      : settings_(op.settings), masks_(op.masks(args.inputs)), row_(row), head_(head), queries_(queries) {}

  /// Whether some queries may have to take the mean of all values.
  bool averages() const { return settings_.blind_average && !masks_.empty(); }
  /// The keys outside this range have no weight for any of the queries.
  RowRange seen(std::int64_t keys) const;
  /// Sets the scores that are masked to -infinity. The tile starts at `first_key`.
  void hide(const ScoreTile& scores, std::int64_t first_key) const;

 private:
  /// A mask from the tile's first query on.
  struct Cells {
    const bool* data;
    std::int64_t query_step, key_step;
  };
  Cells cells_of(const View& mask) const;

  const AttentionSettings& settings_;
  std::span<const View> masks_;
  std::int64_t row_, head_;
  RowRange queries_;
};

}  // namespace lockstep::detail::inline libaccel::cpu
