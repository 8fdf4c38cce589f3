#pragma once

#include <cstdio>

#include "lockstep/detail/text.h"

namespace lockstep::detail {

/// One line on stderr, in one write.
template <class... Parts>
void log_line(const Parts&... parts) {
  std::fputs(cat(parts..., '\n').c_str(), stderr);
}

template <class... Parts>
void warn(const Parts&... parts) {
  log_line("warning: ", parts...);
}

}  // namespace lockstep::detail
