#pragma once

#include <cstdint>

namespace lockstep::columns {

/// What divides the weighted sum of a row's values: 1, the sum of the weights, or their Euclidean norm.
enum class Combiner : std::uint8_t { sum, mean, sqrtn };

}  // namespace lockstep::columns
