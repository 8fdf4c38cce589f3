#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

namespace lockstep::detail::inline libtables {

/// What the first number is, in a date such as 01/02/03 that does not start with a year of four digits.
enum class DateOrder : std::uint8_t { month_first, day_first, year_first };

inline DateOrder date_order(bool day_first) {
  return day_first ? DateOrder::day_first : DateOrder::month_first;
}

/// The first of the hundred years that a year of two digits stands for, as strptime has it.
inline constexpr int kUsualFirstYear = 1969;
/// The first year of a column whose training dates fit no hundred years from 1901 to 2098.
inline constexpr int kNoFirstYear = 0;

inline constexpr std::int64_t kSecondsPerDay = 86400;

struct Date {
  double days = 0;        ///< since 1970, in its own zone
  std::string_view zone;  ///< as written, or empty
  bool has_day = false;   ///< false for a time alone
  int short_year = 0;     ///< from kUsualFirstYear, if the year has two digits
  int possible_day = 0;   ///< the 5 of "Mar-05", which is read as March 2005

  /// The days since 1970, with a two-digit year taken from the 100 years from `first_year` (1901 to 1999).
  double days_from(int first_year) const;
};

/// Reads "2024-03-01", "2024/3/1", "3/1/2024", "1.3.24", "1-Mar-2024" or "March 1, 2024", with or without a
/// time such as " 14:05", "T14:05:09Z" or " 2:05 p.m. EST"; a time alone; or a month, as its first day.
/// `legacy` is the reading of an ColumnEncoding with that flag, which ignores all after the seconds but a
/// final AM or PM.
std::optional<Date> parse_date(std::string_view text, DateOrder order, bool legacy = false);

/// The minutes by which a zone such as "Z", "+05:30" or "EST" is ahead of UTC, if it is known.
std::optional<int> utc_offset(std::string_view zone);

/// The '/' of "1/3/24", for a date that starts with a number.
inline char mark_of(std::string_view date) { return date[date.find_first_not_of("0123456789")]; }

/// Whether `date` starts as "1.3.24" does. Such dates never have the month first.
inline bool is_dotted(std::string_view date) { return date.substr(0, 3).find('.') != std::string_view::npos; }

}  // namespace lockstep::detail::inline libtables
