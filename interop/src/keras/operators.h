// Arithmetic that a model was written with: the operations of Keras 3, and the op layers of Keras 2.
#pragma once

#include <vector>

#include "keras/arguments.h"
#include "keras/calls.h"

namespace lockstep::detail::inline libinterop::keras {

bool is_operator(const Setting& layer);
/// An operator's name in keras.ops.
std::string function_of(const Setting& layer);

/// The names of an operand, or of a list of them. Each that is no tensor is added to `constants` as a layer.
std::vector<std::string> operands_in(const Setting& argument, const std::string& call,
                                     std::vector<Setting>& constants);

/// The layers that compute a call of an operator: its constants, and then itself.
std::vector<Setting> translate_operator(const Call& call, Unsupported& unsupported);

}  // namespace lockstep::detail::inline libinterop::keras
