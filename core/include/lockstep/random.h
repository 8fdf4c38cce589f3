#pragma once

#include <cstdint>
#include <utility>

#include "lockstep/tensor.h"

namespace lockstep {

namespace detail::inline libcore {
struct RandomStream;
}

/// Names one stream of random numbers; get one from Scope::random(). A number depends on the key, the seed,
/// the step and its place in the global tensor, so the same key gives the same numbers on any rank count.
class RandomKey {
 private:
  friend struct detail::RandomStream;
  RandomKey(Tensor clock, std::uint64_t stream) : clock_(std::move(clock)), stream_(stream) {}

  Tensor clock_;
  std::uint64_t stream_;
};

/// Uniform in [0, 1).
Tensor random_uniform(const RandomKey& key, const Shape& shape, DType dtype = DType::float32);
/// Standard normal.
Tensor random_normal(const RandomKey& key, const Shape& shape, DType dtype = DType::float32);
/// Zeroes each element with probability `rate`, and scales the others to keep the mean.
Tensor dropout(const RandomKey& key, const Tensor& x, double rate);

}  // namespace lockstep
