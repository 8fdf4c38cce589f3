// The text of one cell.
#pragma once

#include <limits>
#include <string>
#include <string_view>

namespace lockstep::detail {

inline constexpr double kNoNumber = std::numeric_limits<double>::quiet_NaN();

/// Without the white space around it: ASCII's, no-break and zero-width spaces, and byte order marks.
std::string_view trimmed(std::string_view text);

/// The value of a finite number as programs write it, such as "-1.5e3". Any other text gives kNoNumber.
double plain_number(std::string_view text);

/// In quotes and on one line, and cut short if it is long.
std::string shown(std::string_view text);

}  // namespace lockstep::detail
