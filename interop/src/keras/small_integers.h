#pragma once

#include <set>
#include <string>

#include "keras/calls.h"

namespace lockstep::detail::inline libinterop::keras {

/// Follows inputs such as uint8 through the calls of one model. Keras computes on them in their own type,
/// where 4 - 128 wraps round to 132, and Lockstep does not.
class SmallIntegers {
 public:
  explicit SmallIntegers(const std::vector<Setting>& input_layers);

  /// Takes each call in order, and throws if its result could wrap round.
  void follow(const Call& call);

 private:
  std::set<std::string> values_;
};

}  // namespace lockstep::detail::inline libinterop::keras
