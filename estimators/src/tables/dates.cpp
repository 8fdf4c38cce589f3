#include "tables/dates.h"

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
  if (!take(text, ' ') && !take(text, 'T')) return std::nullopt;
  Field hour = take_field(text);
  if (hour.digits == 0 || !take(text, ':')) return std::nullopt;
  const Field minute = take_field(text);
  const Field second = take(text, ':') ? take_field(text) : Field();
  if (hour.value > 24 || minute.digits != 2 || minute.value > 59 || second.value > 60) return std::nullopt;
  if (text.ends_with("AM") || text.ends_with("am")) hour.value %= 12;
  if (text.ends_with("PM") || text.ends_with("pm")) hour.value = hour.value % 12 + 12;
  return (3600 * hour.value + 60 * minute.value + second.value) / 86400.0;
}

}  // namespace

std::optional<double> parse_date(std::string_view text, bool day_first) {
  std::array<Field, 3> fields = {take_field(text)};
  const char separator = text.empty() ? ' ' : text.front();
  if (separator != '-' && separator != '/' && separator != '.') return std::nullopt;
  for (Field* field : {&fields[1], &fields[2]}) {
    if (!take(text, separator)) return std::nullopt;
    *field = take_field(text);
  }
  const bool year_first = fields[0].digits == 4;
  Field year = fields[year_first ? 0 : 2];
  const Field month = fields[year_first || day_first ? 1 : 0];
  const Field day = fields[year_first ? 2 : day_first ? 0 : 1];
  if ((year.digits != 2 && year.digits != 4) || month.digits > 2 || day.digits > 2) return std::nullopt;
  if (year.digits == 2) year.value += year.value < 69 ? 2000 : 1900;  // as strptime has it

  const std::chrono::year_month_day date = std::chrono::year(year.value) / month.value / day.value;
  const std::optional<double> time = time_of_day(text);
  if (!date.ok() || !time) return std::nullopt;
  return static_cast<double>(std::chrono::sys_days(date).time_since_epoch().count()) + *time;
}

}  // namespace lockstep::detail
