// Reductions of the rows of a dense matrix, in an order that follows from a row's length alone.
#pragma once

#include <span>

namespace lockstep::detail::inline libaccel::cpu {

/// `matrix` has a row for each of `results`.
void sum_rows(std::span<const float> matrix, std::span<float> results);
void max_rows(std::span<const float> matrix, std::span<float> results);

}  // namespace lockstep::detail::inline libaccel::cpu
