// Keras's regularizers, with its defaults. Each gives a penalty: a scalar that is added to the loss.
#pragma once

#include "lockstep/scope.h"

namespace lockstep::regularizers {

/// factor * sum(|x|)
Regularizer l1(double factor = 0.01);
/// factor * sum(x^2)
Regularizer l2(double factor = 0.01);
Regularizer l1_l2(double l1_factor, double l2_factor);

}  // namespace lockstep::regularizers
