// Arithmetic that a model was written with: the operations of Keras 3, and the op layers of Keras 2.
#pragma once

#include <vector>

#include "keras/arguments.h"
#include "keras/calls.h"

namespace lockstep::detail::keras {

bool is_operator(const Setting& layer);

/// The layers that compute a call of an operator: its constants, and then itself.
std::vector<Setting> translate_operator(const Call& call, Refusals& refusals);

}  // namespace lockstep::detail::keras
