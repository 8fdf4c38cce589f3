// Keras's initializers, with its defaults.
#pragma once

#include "lockstep/scope.h"

namespace lockstep::initializers {

Initializer constant(double value);
Initializer zeros();
Initializer ones();
Initializer random_uniform(double minval = -0.05, double maxval = 0.05);
Initializer random_normal(double mean = 0, double stddev = 0.05);
Initializer glorot_uniform();

}  // namespace lockstep::initializers
