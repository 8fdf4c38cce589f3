#pragma once

#include "lockstep/scope.h"

namespace lockstep {

struct AverageOptions {
  double decay = 0.999;  ///< the share of the old average that each step keeps
  /// Limits the decay to (1 + step) / (10 + step), so that the average soon forgets the first weights.
  bool warm_up = true;
};

/// Keeps an exponential moving average of every variable in `scope`. Training updates the averages at the end
/// of each step, and evaluation and prediction use them in place of the variables. Call it in every mode,
/// before the scope's layers. The average of "generator/dense/kernel" is "averaged_generator/dense/kernel",
/// or "averaged/generator/dense/kernel" if `scope` is the root.
void keep_average(const Scope& scope, const AverageOptions& options = {});

}  // namespace lockstep
