#include "tables/dates.h"

#include <algorithm>
#include <array>
#include <chrono>

namespace lockstep::detail {
namespace {

struct Field {
  int value = 0;
  int digits = 0;
};

Field take_field(std::string_view& text) {
  Field field;
  for (; field.digits < 5 && !text.empty() && text.front() >= '0' && text.front() <= '9'; ++field.digits) {
    field.value = 10 * field.value + (text.front() - '0');
    text.remove_prefix(1);
  }
  return field;
}

bool take(std::string_view& text, char wanted) {
  if (!text.starts_with(wanted)) return false;
  text.remove_prefix(1);
  return true;
}

/// As a share of the day.
std::optional<double> time_of_day(std::string_view text) {
  if (text.empty()) return 0;
  Field hour = take_field(text);
  if (hour.digits == 0 || !take(text, ':')) return std::nullopt;
  const Field minute = take_field(text);
  const Field second = take(text, ':') ? take_field(text) : Field();
  if (hour.value > 24 || minute.digits != 2 || minute.value > 59 || second.value > 60) return std::nullopt;
  if (text.ends_with("AM") || text.ends_with("am")) hour.value %= 12;
  if (text.ends_with("PM") || text.ends_with("pm")) hour.value = hour.value % 12 + 12;
  return (3600 * hour.value + 60 * minute.value + second.value) / 86400.0;
}

/// From 1 for "Jan" or "January", or 0.
int take_month_name(std::string_view& text) {
  constexpr std::array<std::string_view, 12> kMonths = {"january",   "february", "march",    "april",
                                                        "may",       "june",     "july",     "august",
                                                        "september", "october",  "november", "december"};
  const std::string_view word = text.substr(0, text.find_first_of(" -/.,"));
  const auto lower = [](char c) { return static_cast<char>(c | 0x20); };
  for (int month = 0; month < 12 && word.size() >= 3; ++month) {
    if (!std::ranges::equal(word, kMonths[month].substr(0, word.size()), {}, lower)) continue;
    text.remove_prefix(word.size());
    return month + 1;
  }
  return 0;
}

/// `rest` is what follows the date.
std::optional<double> days_of(Field year, Field month, Field day, std::string_view rest) {
  if ((year.digits != 2 && year.digits != 4) || month.digits > 2 || day.digits > 2) return std::nullopt;
  if (year.digits == 2) year.value += year.value < 69 ? 2000 : 1900;  // as strptime has it
  if (!rest.empty() && !take(rest, ' ') && !take(rest, 'T')) return std::nullopt;
  const std::chrono::year_month_day date = std::chrono::year(year.value) / month.value / day.value;
  const std::optional<double> time = time_of_day(rest);
  if (!date.ok() || !time) return std::nullopt;
  return static_cast<double>(std::chrono::sys_days(date).time_since_epoch().count()) + *time;
}

std::optional<double> with_month_name(std::string_view text) {
  const auto skip_marks = [&] { text.remove_prefix(std::min(text.find_first_not_of(" -/.,"), text.size())); };
  Field day = take_field(text);
  skip_marks();
  const int month = take_month_name(text);
  if (month == 0) return std::nullopt;
  skip_marks();
  if (day.digits == 0) day = take_field(text);
  skip_marks();
  Field year = take_field(text);
  if (day.digits == 4) std::swap(day, year);
  return days_of(year, {month}, day, text);
}

}  // namespace

std::optional<double> parse_date(std::string_view text, bool day_first) {
  const std::string_view whole = text;
  std::array<Field, 3> fields = {take_field(text)};
  const char separator = text.empty() ? ' ' : text.front();
  if (separator == ':') return time_of_day(whole);
  if (separator != '-' && separator != '/' && separator != '.') return with_month_name(whole);
  for (Field* field : {&fields[1], &fields[2]}) {
    if (!take(text, separator)) return with_month_name(whole);
    *field = take_field(text);
  }
  if (fields[0].digits == 4) return days_of(fields[0], fields[1], fields[2], text);
  return days_of(fields[2], fields[day_first ? 1 : 0], fields[day_first ? 0 : 1], text);
}

}  // namespace lockstep::detail
