// Judges a training step by how it has changed each variable.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "lockstep/array.h"
#include "lockstep/compiler_config.h"

namespace lockstep::detail::inline libjobs {

using Variables = std::map<std::string, Array>;

/// The variables before a step, and after it on a device that is trusted.
struct TrustedStep {
  Variables before, in_float32, in_mixed_precision;
};

struct UpdateVerdict {
  struct Miss {
    std::string variable;
    double error, allowed;  ///< relative to the size of the variable's update
  };
  std::vector<Miss> misses;    ///< the worst first
  double largest_share = 0;    ///< of the allowed error, by any variable
  double usual_allowance = 0;  ///< of the median kernel, relative to its update
  /// The median over the kernels of how far each has moved in the right direction; 1 is as far as it should.
  double reach = 0;

  bool has_right_reach() const;
  /// Whether the trusted device rounds so much that a wrong update could pass.
  bool is_inconclusive() const { return !(usual_allowance < 1); }
};

UpdateVerdict judge_updates(const TrustedStep& trusted, const Variables& found, Precision precision);

}  // namespace lockstep::detail::inline libjobs
