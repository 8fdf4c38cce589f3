#pragma once

#include <optional>
#include <string_view>

namespace lockstep::detail {

/// The days since 1970 of "2024-03-01", "2024/3/1", "3/1/2024" or "1.3.24", with or without a time such as
/// " 14:05", "T14:05:09Z" or " 2:05 PM". A time zone is ignored. `day_first` applies where the year is last.
std::optional<double> parse_date(std::string_view text, bool day_first);

}  // namespace lockstep::detail
