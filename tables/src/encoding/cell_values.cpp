// Reading one cell as a number or a date, and counting those that are neither.

#include <algorithm>

#include "encoding/encoders.h"
#include "lockstep/detail/dates.h"
#include "lockstep/detail/text.h"
#include "lockstep/detail/written_numbers.h"

namespace lockstep::detail::inline libtables {
namespace {

constexpr double kMinutesPerDay = 1440;

bool is_infinity(std::string_view text) {
  if (text.starts_with('-') || text.starts_with('+')) text.remove_prefix(1);
  return text == "inf" || text == "Inf" || text == "INF" || text == "Infinity" || text == "infinity";
}

/// Whether text that cannot be read counts as missing. A chosen column is lenient for the sake of words such
/// as "unknown". Text with digits is a value in another notation, unless training had such text too.
bool counts_as_missing(const ColumnEncoding& encoding, std::string_view text) {
  const bool takes_digits = !encoding.chosen || encoding.legacy || encoding.has_stray_digits;
  return encoding.rule.lenient && (takes_digits || !has_digit(text));
}

/// The order that training showed for 3/31/2024 says nothing of 02.03.2024, nor the reverse.
bool has_other_marks(const ColumnEncoding& encoding, std::string_view text) {
  return !encoding.date_marks.empty() && encoding.date_marks.find(mark_of(text)) == std::string::npos;
}

void count_order(const ColumnEncoding& encoding, const Date& date, const ColumnValues& column,
                 std::int64_t row, ValueCounts& counts) {
  const std::string_view text = column[row].front().text;
  if (is_dotted(text) || !has_other_marks(encoding, text)) return;
  const std::optional<Date> swapped = parse_date(text, date_order(!encoding.day_first.value_or(true)));
  if (!swapped) {
    counts.shows_order = true;
  } else if (swapped->days != date.days && counts.first_in_either_order.empty()) {
    counts.first_in_either_order = cat('\'', text, "' in ", column.place(row));
  }
}

std::optional<Date> date_in(const ColumnEncoding& encoding, const ColumnValues& column, std::int64_t row) {
  const Cell& cell = column[row].front();
  const auto read = [&](bool day_first) {
    return parse_date(cell.text, date_order(day_first), encoding.legacy);
  };
  if (encoding.day_first || is_dotted(cell.text)) {
    const bool day_first =
        encoding.day_first.value_or(true) || (is_dotted(cell.text) && has_other_marks(encoding, cell.text));
    const std::optional<Date> date = read(day_first);
    if (!date && !encoding.legacy && read(!day_first))
      column.reject(row, cell,
                    cat("a date with the ", day_first ? "day" : "month", " first, or such as 2024-03-31"));
    return date;
  }
  const std::optional<Date> month_first = read(false);
  const std::optional<Date> day_first = read(true);
  if (month_first && day_first && month_first->days != day_first->days) {
    column.reject(row, cell,
                  "a date such as 2024-03-31, since neither training nor day_first told the model whether "
                  "the day is first");
  }
  return month_first ? month_first : day_first;
}

/// The days that take a date from its own zone to the model's.
double zone_shift(const ColumnEncoding& encoding, const Date& date, const ColumnValues& column,
                  std::int64_t row) {
  const Cell& cell = column[row].front();
  if (date.zone.empty() && encoding.has_several_zones)
    column.reject(row, cell,
                  "a time with a zone such as +01:00, since those of training are in several zones");
  if (date.zone.empty() || date.zone == encoding.zone) return 0;
  if (encoding.zone.empty()) {
    const bool knows_times = std::ranges::count(encoding.periods, 1.0) > 0 ||
                             (encoding.rule.bins > 0 && encoding.bins.time_step < kSecondsPerDay);
    if (!knows_times) return 0;
    column.reject(row, cell,
                  "a local time without a zone, since no time of training has one; convert it to the local "
                  "time of training");
  }
  const std::optional<int> from = utc_offset(date.zone);
  const std::optional<int> to = utc_offset(encoding.zone);
  if (!to) column.reject(row, cell, cat("a time in ", encoding.zone, ", as in training"));
  if (!from) column.reject(row, cell, "an offset such as +05:30 in place of the zone's name");
  return (*to - *from) / kMinutesPerDay;
}

}  // namespace

void ValueCounts::add_unknown(const ColumnValues& column, std::int64_t row, std::string_view text) {
  if (unknown++ == 0 && audits) first_unknown = cat('\'', text.substr(0, 40), "' in ", column.place(row));
}

void ValueCounts::check_spelling(const ColumnEncoding& encoding, const ColumnValues& column, std::int64_t row,
                                 std::string_view text, std::string_view learned) {
  if (!audits || encoding.legacy || encoding.matching.by_spelling || std::isnan(number_in(text))) return;
  std::string scratch;
  const std::string_view value = canonical(text, scratch);
  const std::string_view written = spelling(text);
  // Saving a table again drops zeros, so the 3.1 of a file may be the 3.10 of training, but not the reverse.
  const bool gained_zeros = !learned.empty() && written.size() > spelling(learned).size() &&
                            written.find('.') != std::string_view::npos;
  if (!gained_zeros && !numbers.differs(column.name(), value, written)) return;
  reject(
      column.place(row), ": the model would take '", text, "' for another spelling of ", value,
      "; if they are the same, write them alike, in the file or with `replace`, and otherwise train on both");
}

double number_of(const ColumnEncoding& encoding, const ColumnValues& column, std::int64_t row,
                 const Cell& cell, ValueCounts& counts) {
  ++counts.values;
  if (cell.is_number()) return cell.number;
  if (cell.is_missing() || may_mean_missing(cell)) {
    ++counts.missing;
    return cell.number;
  }
  if (const std::optional<double> truth = truth_in(cell.text); truth && encoding.rule.is_label())
    return *truth;
  const Quantity quantity = quantity_in(cell.text);
  if (!quantity.unit.empty() && !encoding.unit.empty()) {
    if (quantity.unit == encoding.unit) return quantity.number;
    if (encoding.chosen && !encoding.legacy)
      column.reject(row, cell,
                    cat("a number in ", encoding.unit, "; convert it, in the file or with `replace`"));
  }
  if (!counts_as_missing(encoding, cell.text) || is_infinity(cell.text))
    column.reject(row, cell, "a finite number");
  counts.add_unknown(column, row, cell.text);
  return cell.number;
}

std::optional<double> days_of(const ColumnEncoding& encoding, const ColumnValues& column, std::int64_t row,
                              ValueCounts& counts) {
  ++counts.values;
  const Cell& cell = column[row].front();
  if (const std::optional<Date> date = date_in(encoding, column, row)) {
    if (!encoding.legacy && date->has_day == encoding.times_alone) {
      column.reject(row, cell,
                    date->has_day ? "a time without a day, as in training"
                                  : "a day, as in training; if it stands for none, list it under `missing`");
    }
    if (date->possible_day != 0 && std::ranges::count(encoding.periods, 7.0) > 0)
      column.reject(row, cell,
                    "a date with a year of four digits, since training had days and this could be one");
    if (date->short_year != 0 && encoding.first_year == kNoFirstYear)
      column.reject(row, cell, "a year of four digits, since the dates of training do not show its century");
    if (counts.audits) count_order(encoding, *date, column, row, counts);
    return date->days_from(encoding.first_year) + zone_shift(encoding, *date, column, row);
  }
  if (is_missing_date(cell)) {
    ++counts.missing;
  } else if (counts_as_missing(encoding, cell.text)) {
    counts.add_unknown(column, row, cell.text);
  } else {
    column.reject(
        row, cell,
        cat("a date such as 2024-03-31 or ", encoding.day_first.value_or(false) ? "31/3" : "3/31", "/2024"));
  }
  return std::nullopt;
}

double number_or_days_of(const ColumnEncoding& encoding, const ColumnValues& column, std::int64_t row,
                         ValueCounts& counts) {
  if (encoding.rule.kind == EncodingRule::Kind::date)
    return days_of(encoding, column, row, counts).value_or(kNoNumber);
  return number_of(encoding, column, row, column[row].front(), counts);
}

}  // namespace lockstep::detail::inline libtables
