#pragma once

#include <string_view>

#include "lockstep/detail/setting.h"

namespace lockstep::detail::inline libinterop {

/// JSON as settings. A map's keys are sorted, which is the order in which Keras flattens it, and Keras's
/// tuples and arrays become lists.
Setting parse_json(std::string_view text);

/// The text of a scalar, and "" for anything else.
std::string text_or_empty(const Setting& value);

}  // namespace lockstep::detail::inline libinterop
