#pragma once

#include <string_view>

#include "lockstep/detail/setting.h"

namespace lockstep::detail::inline libinterop::keras {

/// Keras's JSON as settings. A map's keys are sorted, which is the order in which Keras flattens it, and
/// tuples and arrays become lists.
Setting parse_json(std::string_view text);

/// The scalars of nested lists, in order.
std::vector<Setting> flattened(const Setting& value);
/// The text of a scalar, and "" for anything else.
std::string text_or_empty(const Setting& value);
/// The `class_name` of a serialised object, and "" for anything else.
std::string class_of(const Setting& value);

}  // namespace lockstep::detail::inline libinterop::keras
