#pragma once

#include "lockstep/detail/json.h"

namespace lockstep::detail::inline libinterop::keras {

/// The scalars of nested lists, in order.
std::vector<Setting> flattened(const Setting& value);
/// The `class_name` of a serialised object, and "" for anything else.
std::string class_of(const Setting& value);

}  // namespace lockstep::detail::inline libinterop::keras
