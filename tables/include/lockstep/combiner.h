#pragma once

#include <cstdint>

namespace lockstep::columns {

/// The weighted sum over a row's values is divided by 1, the sum of the weights, or their Euclidean norm.
enum class Combiner : std::uint8_t { sum, mean, sqrtn };

}  // namespace lockstep::columns
