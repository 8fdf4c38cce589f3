#pragma once

#include "lockstep/detail/communicator.h"

namespace lockstep::detail::inline libdistributed {

/// The unit of a reduction: one element, or one (count, mean, variance) triple.
struct Item {
  DType dtype;
  Combiner combiner = Combiner::sum;

  int elements() const { return combiner == Combiner::moments ? 3 : 1; }
  std::int64_t bytes() const { return elements() * static_cast<std::int64_t>(size_of(dtype)); }
};

/// Combines `a` and `b` item by item. `result` may be `a`.
void combine(const std::byte* a, const std::byte* b, std::byte* result, std::int64_t items, Item item);

}  // namespace lockstep::detail::inline libdistributed
