#pragma once

#include <cstdint>
#include <utility>

#include "lockstep/tensor.h"

namespace lockstep {

namespace detail::inline libcore {
struct RandomStream;
}

/// Identifies a stream of random numbers; get one from Scope::random(). A number depends on the key, the
/// seed, the step and its position in the global tensor, but not on the number of ranks.
class RandomKey {
 private:
  friend struct detail::RandomStream;
  RandomKey(Tensor clock, std::uint64_t stream) : clock_(std::move(clock)), stream_(stream) {}

  Tensor clock_;
  std::uint64_t stream_;
};

/// A key for evaluate(), or for numbers that are the same at every step. It depends on `seed` alone.
RandomKey random_key(std::int64_t seed);

/// Random numbers, uniform in [0, 1).
Tensor random_uniform(const RandomKey& key, const Shape& shape, DType dtype = DType::float32);
/// Random numbers from the standard normal distribution.
Tensor random_normal(const RandomKey& key, const Shape& shape, DType dtype = DType::float32);
/// Random integers from `low` to `high` - 1, as int64. There may be 2^32 of them to choose from.
Tensor random_integers(const RandomKey& key, const Shape& shape, std::int64_t low, std::int64_t high);
/// One class for each row, as int64, drawn with the probabilities softmax(logits) of the last axis.
Tensor random_categorical(const RandomKey& key, const Tensor& logits);
/// Zeroes each element with probability `rate`, and scales the others to keep the mean.
Tensor dropout(const RandomKey& key, const Tensor& x, double rate);

}  // namespace lockstep
