#pragma once

#include "lockstep/detail/sources.h"

namespace lockstep::detail::inline libestimators {

/// Whether the rows have each condition twice or more, on average. If not, a generator may rightly ignore its
/// noise, and only its samples for different conditions must differ.
bool conditions_repeat(const Source& source, int column);

/// As the metric of that name, for `group` consecutive rows of each condition. The other generated sample is
/// the next of the same condition, or else that of the next condition.
double diversity_of(const Array& generated, const Array& real, std::int64_t group, bool within_conditions);

/// Warns once each time that the diversity becomes low.
class CollapseWarning {
 public:
  void observe(double diversity, std::int64_t step);

 private:
  bool was_high_ = false, has_warned_ = false;
};

}  // namespace lockstep::detail::inline libestimators
