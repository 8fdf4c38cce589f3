// The element-wise parts of attention. A tile has a row for each key and a column for each query, so that
// sums over the keys need no shuffles, and have one order on every instruction set.
#pragma once

#include <cstdint>

namespace lockstep::detail::inline libaccel::cpu {

inline constexpr std::int64_t kTileQueries = 64;

/// Some keys' rows of kTileQueries floats, of which the first `queries` count.
struct ScoreTile {
  float* data;
  std::int64_t keys, queries;
};

/// Turns the scores, times `scale`, into weights. A query whose scores are all -infinity gets zeros, and a 1
/// in `blind`.
void softmax_over_keys(const ScoreTile& scores, float scale, float* blind);
/// Turns the cotangents of `weights` into those of the scores, times `scale`.
void softmax_gradient(const ScoreTile& cotangents, const float* weights, float scale);
/// Zeroes the elements whose `noise` is below the rate, and scales up the others.
void drop_weights(const ScoreTile& tile, const float* noise, double rate);

}  // namespace lockstep::detail::inline libaccel::cpu
