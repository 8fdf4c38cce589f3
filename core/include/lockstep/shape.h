#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

namespace lockstep {

/// One dimension of a tensor: a constant, or a multiple of the global batch size B.
class Dim {
 public:
  constexpr Dim(std::int64_t size = 0) : factor_(size) {}
  static constexpr Dim batch(std::int64_t multiple = 1) {
    Dim dim(multiple);
    dim.batched_ = multiple != 0;
    return dim;
  }

  constexpr bool batched() const { return batched_; }
  /// The size if it is constant, or k if the size is k·B.
  constexpr std::int64_t factor() const { return factor_; }
  /// The constant. Throws if the dimension depends on the batch size.
  std::int64_t size() const;
  constexpr std::int64_t at_batch(std::int64_t batch) const { return batched_ ? factor_ * batch : factor_; }

  constexpr bool operator==(const Dim&) const = default;

 private:
  std::int64_t factor_;
  bool batched_ = false;
};

using Shape = std::vector<Dim>;          ///< of a tensor in the graph
using Dims = std::vector<std::int64_t>;  ///< of an array in memory
using Axes = std::vector<std::int64_t>;  ///< negative ones count from the end

std::int64_t element_count(std::span<const std::int64_t> dims);

std::string to_string(Dim dim);
std::string to_string(const Shape& shape);
std::string to_string(const Dims& dims);

}  // namespace lockstep
