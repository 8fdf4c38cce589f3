#pragma once

#include <optional>
#include <string_view>

namespace lockstep::detail {

/// The days since 1970 of "2024-03-01", "2024/3/1", "3/1/2024", "1.3.24", "1-Mar-2024" or "March 1, 2024",
/// with or without a time such as " 14:05", "T14:05:09Z" or " 2:05 PM"; or of a time alone. A time zone is
/// ignored. `day_first` applies where the year is last and the month is a number.
std::optional<double> parse_date(std::string_view text, bool day_first);

/// Whether it starts as "1.3.24" does. Nobody who writes dates so puts the month first.
inline bool is_dotted(std::string_view date) { return date.substr(0, 3).find('.') != std::string_view::npos; }

}  // namespace lockstep::detail
