#pragma once

#include <algorithm>

#include "launch/child_process.h"

namespace lockstep::detail::inline libjobs {

/// Measures a wait in which it is read often. A long gap between readings hardly counts: this process was
/// suspended, and perhaps the whole job with it.
class Stopwatch {
 public:
  Seconds read() {
    constexpr Seconds kLongestGap(0.25);
    const Clock::time_point now = Clock::now();
    elapsed_ += std::min<Seconds>(now - last_reading_, kLongestGap);
    last_reading_ = now;
    return elapsed_;
  }

 private:
  Clock::time_point last_reading_ = Clock::now();
  Seconds elapsed_{0};
};

}  // namespace lockstep::detail::inline libjobs
