#include "csv/tally.h"

#include <algorithm>
#include <cmath>
#include <optional>
#include <utility>

#include "lockstep/detail/cell_text.h"
#include "lockstep/detail/csv_records.h"
#include "lockstep/detail/written_numbers.h"

namespace lockstep::detail::inline libtables {
namespace {

constexpr std::size_t kMostExampleBytes = 100;
constexpr std::string_view kAdvice = R"(; set `decimal` to "." or ",")";

void count(Tally::Reading& reading, double number, std::string_view sign, std::string_view cell,
           std::int64_t line) {
  if (std::isnan(number)) return reading.text.keep_first(cell, line);
  ++reading.numbers;
  reading.whole = reading.whole && number == std::trunc(number) && sign != kPercent;
  reading.low = std::min(reading.low, number);
  reading.high = std::max(reading.high, number);
  reading.nonzero += number != 0 ? 1 : 0;
  reading.sum += number;
  reading.largest_before_last = std::max(reading.largest_before_last, std::abs(reading.last));
  reading.last = number;
  reading.last_line = line;

  if (sign.empty() && std::abs(number) > 1) sign = kPlain;
  const auto is_known = [&](const auto& known) { return known.first == sign; };
  if (sign.empty() || std::ranges::any_of(reading.signs, is_known)) return;
  reading.signs.emplace_back(sign, Example()).second.keep_first(cell, line);
}

/// A few small numbers may add up to the next by chance. The sum may be of numbers that are shown rounded.
bool last_is_sum(const Tally::Reading& reading) {
  constexpr std::int64_t kFewestTerms = 6;
  constexpr double kRounding = 1e-3;
  const double size = std::abs(reading.last);
  return reading.nonzero > kFewestTerms && size > 2 * reading.largest_before_last &&
         std::abs(reading.sum - 2 * reading.last) <= kRounding * size;
}

/// Whether 1.234 may be 1234. Where thousands have points, cells have no commas between them.
bool may_group_with_points(const Tally& tally, char separator) {
  return separator == ';' || (separator != ',' && tally.has_tens_or_hundreds);
}

/// Most programs that write decimal commas separate cells by semicolons, and the others by commas.
bool speaks_against(char separator, char decimal, const Example& doubtful, std::span<const Tally> columns) {
  if (columns.size() == 1) return false;
  return decimal == ',' ? separator == ',' : separator == ';' && doubtful.text.find(',') != std::string::npos;
}

/// The mark that makes more of the cells numbers.
std::optional<char> better_mark(const Tally& tally) {
  if (tally.with_point.numbers == tally.with_comma.numbers) return std::nullopt;
  return tally.with_point.numbers > tally.with_comma.numbers ? '.' : ',';
}

bool is_mostly_numbers(const Tally& tally, char decimal) {
  return tally.with(decimal).numbers * 2 > tally.values;
}

/// The mark of the columns that are all numbers with only one of the two.
std::optional<char> shown_mark(const TextFile& file, std::span<const Tally> tallies,
                               std::span<const std::string> names, bool may_differ) {
  std::optional<std::size_t> point, comma;
  for (std::size_t column = 0; column < tallies.size(); ++column) {
    const std::optional<char> mark = better_mark(tallies[column]);
    if (mark && tallies[column].with(*mark).numbers == tallies[column].values)
      (*mark == '.' ? point : comma) = column;
  }
  if (point && comma) {
    if (may_differ) return std::nullopt;
    const Example& with_comma = tallies[*comma].with_point.text;
    reject_line(file, with_comma.line, "found ", shown(with_comma.text), " in the column '", names[*comma],
                "', but ", shown(tallies[*point].with_comma.text.text), " in '", names[*point], "'", kAdvice);
  }
  if (point) return '.';
  return comma ? std::optional(',') : std::nullopt;
}

}  // namespace

void Example::keep_first(std::string_view cell, std::int64_t cell_line) {
  if (line != 0) return;
  std::size_t size = std::min(cell.size(), kMostExampleBytes);
  while (size < cell.size() && (cell[size] & 0xC0) == 0x80) ++size;
  text = cell.substr(0, size);
  line = cell_line;
}

void Tally::add(std::string_view cell, std::int64_t line, const MissingWords& missing_words) {
  if (missing_words.anywhere(cell)) {
    ++missing;
    missing_by_word += cell.empty() ? 0 : 1;
  } else if (missing_words.among_numbers(cell)) {
    ++placeholders;
    placeholder.keep_first(cell, line);
  } else {
    ++values;
    const Readings number = both_readings(cell);
    const bool is_number = !std::isnan(number.with_point) || !std::isnan(number.with_comma);
    const std::string_view sign = is_number ? sign_of(cell) : "";
    count(with_point, number.with_point, sign, cell, line);
    count(with_comma, number.with_comma, sign, cell, line);
    has_tens_or_hundreds |=
        number.with_point == number.with_comma && number.with_point >= 10 && number.with_point < 1000;
    if (std::islessgreater(number.with_point, number.with_comma)) two_numbers.keep_first(cell, line);
  }
}

bool ends_with_sums(std::span<const Tally> tallies, std::span<const char> marks, std::int64_t line) {
  std::int64_t numbers = 0, sums = 0;
  for (std::size_t column = 0; column < tallies.size(); ++column) {
    const Tally::Reading& reading = tallies[column].with(marks[column]);
    if (reading.last_line != line || reading.last == 0) continue;
    ++numbers;
    sums += last_is_sum(reading) ? 1 : 0;
  }
  return sums > 0 && 2 * sums >= numbers;
}

std::vector<char> find_decimal_marks(const TextFile& file, char separator, std::span<const Tally> tallies,
                                     std::span<const std::string> names, std::optional<char> fallback) {
  const std::optional<char> shown_by_file = shown_mark(file, tallies, names, fallback.has_value());
  std::vector<char> marks(tallies.size(), shown_by_file.value_or('.'));
  for (std::size_t column = 0; column < tallies.size() && !shown_by_file; ++column) {
    const Tally& tally = tallies[column];
    const Example& doubtful = tally.two_numbers;
    if (const std::optional<char> mark = better_mark(tally)) {
      if (is_mostly_numbers(tally, *mark)) marks[column] = *mark;
    } else if (doubtful.line != 0 && fallback && !speaks_against(separator, *fallback, doubtful, tallies)) {
      marks[column] = *fallback;
    } else if (doubtful.line != 0 && is_mostly_numbers(tally, '.') &&
               (fallback || may_group_with_points(tally, separator) ||
                doubtful.text.find(',') != std::string::npos)) {
      reject_line(file, doubtful.line, "found ", shown(doubtful.text), " in the column '", names[column],
                  "', which could be ", written_number(doubtful.text, '.'), " or ",
                  written_number(doubtful.text, ','), kAdvice);
    }
  }
  return marks;
}

}  // namespace lockstep::detail::inline libtables
