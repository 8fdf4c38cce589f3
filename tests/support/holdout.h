#pragma once

#include "lockstep/detail/holdout.h"

namespace lockstep::test {

/// Sets aside a seeded random share of the rows, as a job does for a new model.
inline detail::Holdout holdout(const Dataset& dataset, double fraction, std::int64_t seed) {
  return detail::split_rows(dataset, detail::draw_held_rows(*dataset.source(), fraction, seed));
}

}  // namespace lockstep::test
