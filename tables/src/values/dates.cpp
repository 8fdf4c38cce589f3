#include "lockstep/detail/dates.h"

#include <algorithm>
#include <array>
#include <chrono>
#include <utility>

#include "lockstep/detail/cell_text.h"

namespace lockstep::detail::inline libtables {
namespace {

struct Field {
  int value = 0;
  int digits = 0;
};

Field take_field(std::string_view& text) {
  Field field;
  for (; field.digits < 5 && !text.empty() && is_digit(text.front()); ++field.digits) {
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

bool is_capital(char c) { return c >= 'A' && c <= 'Z'; }

void skip(std::string_view& text, std::string_view marks) {
  text.remove_prefix(std::min(text.find_first_not_of(marks), text.size()));
}

/// The hours that "AM", "pm", "p.m." or "p" add, if the text starts with one of those.
std::optional<int> take_half_of_day(std::string_view& text) {
  const char first = text.empty() ? ' ' : ascii_lower(text.front());
  if (first != 'a' && first != 'p') return std::nullopt;
  const int hours = first == 'p' ? 12 : 0;
  std::string_view rest = text.substr(1);
  if (take(rest, '.')) take(rest, ' ');
  if (take(rest, 'm') || take(rest, 'M')) take(rest, '.');
  if (!rest.empty() && is_ascii_letter(rest.front())) return std::nullopt;
  text = rest;
  return hours;
}

/// An abbreviation such as "IST", or a name such as "Europe/Paris".
bool is_zone_name(std::string_view text) {
  if (text.size() >= 3 && text.size() <= 5 && std::ranges::all_of(text, is_capital)) return true;
  const auto in_name = [](char c) { return is_ascii_letter(c) || c == '/' || c == '_' || c == '-'; };
  return text.find('/') != std::string_view::npos && std::ranges::all_of(text, in_name);
}

/// `days` is the share of the day.
std::optional<Date> time_of_day(std::string_view text, bool legacy) {
  if (text.empty()) return Date();
  Field hour = take_field(text);
  const bool has_minutes = take(text, ':');
  const Field minute = has_minutes ? take_field(text) : Field{0, 2};
  const Field second = take(text, ':') ? take_field(text) : Field();
  if (hour.digits == 0 || hour.value > 24 || minute.digits != 2 || minute.value > 59 || second.value > 60)
    return std::nullopt;
  std::optional<int> half;
  if (legacy) {
    if (!has_minutes) return std::nullopt;
    if (text.ends_with("AM") || text.ends_with("am")) half = 0;
    if (text.ends_with("PM") || text.ends_with("pm")) half = 12;
    text = {};
  } else {
    if (second.digits > 0 && (take(text, '.') || take(text, ','))) skip(text, "0123456789");
    skip(text, " ");
    half = take_half_of_day(text);
    skip(text, " ");
    if (half ? *half == 0 && hour.value > 12 : !has_minutes) return std::nullopt;
    if (!text.empty() && !utc_offset(text) && !is_zone_name(text)) return std::nullopt;
  }
  if (half) hour.value = hour.value % 12 + *half;
  return Date{(3600 * hour.value + 60 * minute.value + second.value) / 86400.0, text};
}

/// From 1 for "Jan" or "January", or 0.
int take_month_name(std::string_view& text) {
  constexpr std::array<std::string_view, 12> kMonths = {"january",   "february", "march",    "april",
                                                        "may",       "june",     "july",     "august",
                                                        "september", "october",  "november", "december"};
  const std::string_view word = text.substr(0, text.find_first_of(" -/.,"));
  for (int month = 0; month < 12 && word.size() >= 3; ++month) {
    if (!std::ranges::equal(word, kMonths[month].substr(0, word.size()), {}, ascii_lower)) continue;
    text.remove_prefix(word.size());
    return month + 1;
  }
  return 0;
}

/// `rest` is what follows the date.
std::optional<Date> date_of(Field year, Field month, Field day, std::string_view rest, bool legacy) {
  if ((year.digits != 2 && year.digits != 4) || month.digits > 2 || day.digits > 2) return std::nullopt;
  if (year.digits == 2) year.value += year.value < kUsualFirstYear % 100 ? 2000 : 1900;
  if (!legacy && rest.starts_with(", ")) rest.remove_prefix(1);
  if (!rest.empty() && !take(rest, ' ') && !take(rest, 'T')) return std::nullopt;
  const std::chrono::year_month_day date = std::chrono::year(year.value) / month.value / day.value;
  std::optional<Date> time = time_of_day(rest, legacy);
  if (!date.ok() || !time) return std::nullopt;
  time->days += static_cast<double>(std::chrono::sys_days(date).time_since_epoch().count());
  time->has_day = true;
  if (year.digits == 2) time->short_year = year.value;
  return time;
}

std::optional<Date> with_month_name(std::string_view text, bool legacy) {
  constexpr std::string_view kMarks = " -/.,";
  Field day = take_field(text);
  skip(text, kMarks);
  const int month = take_month_name(text);
  if (month == 0) return std::nullopt;
  skip(text, kMarks);
  if (day.digits == 0) day = take_field(text);
  skip(text, kMarks);
  Field year = take_field(text);
  if (day.digits == 4) std::swap(day, year);
  return date_of(year, {month}, day, text, legacy);
}

/// The first day of "2024-03", "2024M03", "3/2024", "March 2024", "2024-Mar" or Excel's "Mar-24".
std::optional<Date> month_alone(std::string_view text) {
  const auto take_month = [&] {  // a name has -1 digits
    const int named = take_month_name(text);
    return named != 0 ? Field{named, -1} : take_field(text);
  };
  Field month = take_month();
  const bool starts_with_name = month.digits < 0;
  if (starts_with_name) take(text, '.');
  const char mark = text.empty() ? '\0' : text.front();
  if (std::string_view("-/M ,").find(mark) == std::string_view::npos) return std::nullopt;
  text.remove_prefix(1);
  if (starts_with_name) skip(text, " ");
  Field year = take_month();
  const bool year_first = month.digits == 4;
  if (year_first) std::swap(month, year);
  const bool suits_mark = mark == '-' || mark == '/' || (mark == 'M' ? year_first : month.digits < 0);
  const bool has_year = year.digits == 4 || (starts_with_name && mark == '-');
  std::optional<Date> date =
      text.empty() && suits_mark && has_year ? date_of(year, month, {1, 1}, text, false) : std::nullopt;
  if (date && year.value <= 31) date->possible_day = year.value;
  return date;
}

/// "+05:30", "-0800" or "+1". A name may follow, as in "+0100 (CET)", and adds nothing.
std::optional<int> signed_offset(std::string_view text) {
  const int sign = text.starts_with('-') ? -1 : 1;
  if (!take(text, '+') && !take(text, '-')) return std::nullopt;
  const Field first = take_field(text);
  const int hours = first.digits > 2 ? first.value / 100 : first.value;
  const int minutes = first.digits > 2 ? first.value % 100 : take(text, ':') ? take_field(text).value : 0;
  skip(text, " ");
  const bool ends = text.empty() || text.starts_with('(') || text.starts_with('[') || is_zone_name(text);
  if (first.digits == 0 || hours > 14 || minutes > 59 || !ends) return std::nullopt;
  return sign * (60 * hours + minutes);
}

}  // namespace

double Date::days_from(int first_year) const {
  constexpr double kCentury = 36525;  // days, anywhere from 1901 to 2099
  if (short_year == 0) return days;
  if (short_year < first_year) return days + kCentury;
  return short_year < first_year + 100 ? days : days - kCentury;
}

std::optional<Date> parse_date(std::string_view text, DateOrder order, bool legacy) {
  constexpr std::size_t kLongestMonth = std::string_view("September, 2024").size();
  if (const auto month = legacy || text.size() > kLongestMonth ? std::nullopt : month_alone(text))
    return month;
  const std::string_view whole = text;
  std::array<Field, 3> fields = {take_field(text)};
  const char separator = text.empty() ? ' ' : text.front();
  if (separator == ':') return time_of_day(whole, legacy);
  if (separator != '-' && separator != '/' && separator != '.') return with_month_name(whole, legacy);
  for (Field* field : {&fields[1], &fields[2]}) {
    if (!take(text, separator)) return with_month_name(whole, legacy);
    *field = take_field(text);
  }
  if (fields[0].digits == 4 || order == DateOrder::year_first)
    return date_of(fields[0], fields[1], fields[2], text, legacy);
  if (order == DateOrder::day_first) std::swap(fields[0], fields[1]);
  return date_of(fields[2], fields[0], fields[1], text, legacy);
}

std::optional<int> utc_offset(std::string_view zone) {
  // The zones of mail headers, and Europe's.
  constexpr std::array<std::pair<std::string_view, int>, 20> kHours = {
      {{"Z", 0},    {"z", 0},    {"UT", 0},   {"UTC", 0},  {"GMT", 0},  {"EST", -5}, {"EDT", -4},
       {"CST", -6}, {"CDT", -5}, {"MST", -7}, {"MDT", -6}, {"PST", -8}, {"PDT", -7}, {"WET", 0},
       {"WEST", 1}, {"BST", 1},  {"CET", 1},  {"CEST", 2}, {"EET", 2},  {"EEST", 3}}};
  for (const auto& [name, hours] : kHours) {
    if (zone == name) return 60 * hours;
  }
  if (zone.starts_with("UTC") || zone.starts_with("GMT")) zone.remove_prefix(3);
  return signed_offset(zone);
}

}  // namespace lockstep::detail::inline libtables
