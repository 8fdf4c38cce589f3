#pragma once

#include "lockstep/detail/text.h"

namespace lockstep::detail::inline libinterop {

/// A list for a message: one item to a line, and only the first few of many.
inline std::string listed(std::vector<std::string> items) {
  return "\n  " + abridged(std::move(items), 50, "\n  ");
}

}  // namespace lockstep::detail::inline libinterop
