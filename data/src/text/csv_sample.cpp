#include "lockstep/detail/csv_sample.h"

#include <algorithm>
#include <map>
#include <span>
#include <tuple>
#include <utility>

#include "lockstep/detail/cell_text.h"
#include "lockstep/detail/written_numbers.h"

namespace lockstep::detail::inline libdata {
namespace {

constexpr std::size_t kSampleRows = 200;
constexpr std::size_t kMinSampleRows = 8;
constexpr std::int64_t kSampleBytes = 1 << 18;
constexpr std::string_view kUsualSeparators = ",;\t|";

/// Where the rows start, and the separator if the file declares it.
std::pair<TextPlace, std::optional<char>> read_preamble(TextFile& file, std::int64_t skip_lines) {
  RecordReader lines(file, {});
  std::string_view first = lines.next_line().value_or("");
  if (first.starts_with('"') && first.ends_with('"') && first.size() > 1)
    first = first.substr(1, first.size() - 2);
  const bool declares = first.size() >= 5 && (first.starts_with("sep=") || first.starts_with("SEP=")) &&
                        is_ascii(first[4]) && first[4] != '"' &&
                        first.find_first_not_of(first[4], 4) == std::string_view::npos;
  if (!declares && skip_lines == 0) return {};
  const std::optional<char> declared = declares ? std::optional(first[4]) : std::nullopt;
  while (lines.place().line <= skip_lines && lines.next_line()) continue;
  return {lines.place(), declared};
}

/// The most common row width above 1; the first wins a tie. A width that occurs once counts only in the first
/// row, or if it is `expected`.
std::size_t usual_width(const std::vector<OwnedRecord>& rows, std::size_t expected) {
  // R quotes the row names, for which its header has no cell.
  if (rows.size() == 2 && rows[0].cells.size() > 1 && rows[1].cells.size() == rows[0].cells.size() + 1 &&
      rows[0].raw.starts_with('"') && rows[1].raw.starts_with('"'))
    return rows[1].cells.size();
  std::map<std::size_t, int> counts;
  for (const OwnedRecord& row : rows) ++counts[row.cells.size()];
  std::size_t usual = 1;
  int most = 0;
  for (const OwnedRecord& row : rows) {
    const std::size_t width = row.cells.size();
    const bool chance = counts[width] == 1 && &row != &rows.front() && width != expected;
    if (width == 1 || chance || counts[width] <= most) continue;
    usual = width;
    most = counts[width];
  }
  return usual;
}

Sample sample_with(CsvSyntax syntax, TextFile& file, TextPlace start, std::size_t expected_width) {
  Sample sample{.syntax = syntax, .start = start};
  RecordReader reader(file, syntax, start);
  try {
    while (const Record* record = reader.next()) {
      if (record->is_blank()) continue;
      sample.rows.emplace_back(*record, false);
      const bool long_enough = reader.place().offset - start.offset > kSampleBytes;
      if (sample.rows.size() >= (long_enough ? kMinSampleRows : kSampleRows)) break;
    }
  } catch (const InputError&) {
    sample.error = std::current_exception();
  }
  sample.width = usual_width(sample.rows, expected_width);
  return sample;
}

/// The number of rows of the usual width, and then the share of numbers among their cells, which tells
/// "1,5;2,5" from "1" "5;2" "5".
std::pair<std::int64_t, double> separator_score(const Sample& sample) {
  if (sample.width == 1) return {};
  std::int64_t rows = 0, numbers = 0;
  for (const OwnedRecord& row : sample.rows) {
    if (row.cells.size() != sample.width) continue;
    ++rows;
    numbers += std::ranges::count_if(row.cells, could_be_number);
  }
  return {rows, static_cast<double>(numbers) / static_cast<double>(rows * sample.width)};
}

std::string separator_name(char separator) { return separator == '\t' ? "tabs" : cat('\'', separator, '\''); }

/// Text has spaces too, so they separate cells only if all rows agree, from the header on or as `columns`
/// says, and a column of numbers or quotes around every cell show a table.
bool is_table_of_spaces(const Sample& sample, std::size_t expected_width) {
  if (sample.error || sample.width == 1 || expected_width == 1) return false;
  const auto fits = [&](const OwnedRecord& row) { return row.cells.size() == sample.width; };
  const auto is_quoted = [&](const OwnedRecord& row) {
    return std::ranges::count(row.raw, sample.syntax.quote) >= 2 * std::ssize(row.cells);
  };
  const std::span rows(std::ranges::find_if(sample.rows, fits), sample.rows.end());
  if (!std::ranges::all_of(rows, fits)) return false;
  if (sample.width == expected_width) return rows.size() > 1 || sample.rows.size() == 1;
  if (sample.rows.size() == 1) return std::ranges::all_of(rows.front().cells, could_be_number);
  if (is_quoted(sample.rows.front())) return true;
  if (rows.size() < 2) return false;
  // R and pandas give the first column no name.
  const bool lacks_first_name = sample.width > 2 && rows.size() + 1 == sample.rows.size() &&
                                sample.rows.front().cells.size() + 1 == sample.width;
  const bool follows_title =
      !lacks_first_name && rows.size() < sample.rows.size() && !sample.rows.front().raw.starts_with('#');
  if (follows_title && std::ranges::any_of(rows.front().cells, could_be_number)) return false;
  return std::ranges::all_of(rows.subspan(1), [](const OwnedRecord& row) {
    return std::ranges::any_of(row.cells, could_be_number);
  });
}

Sample best_sample(TextFile& file, char quote, TextPlace start, std::size_t expected_width) {
  std::vector<Sample> samples;
  for (const char separator : kUsualSeparators)
    samples.push_back(sample_with({separator, quote}, file, start, expected_width));
  const auto rank = [&](const Sample& sample) {
    const auto [rows, numbers] = separator_score(sample);
    return std::tuple(rows, rows > 0 && sample.width == expected_width, numbers);
  };
  std::ranges::stable_sort(samples, std::greater(), rank);
  // A title may hold a comma, and a stray tab may stand among the spaces.
  const bool is_weak = 2 * separator_score(samples[0]).first <= std::ssize(samples[0].rows);
  if (is_weak || (samples[0].syntax.separator == '\t' && samples[0].width < expected_width)) {
    Sample spaced = sample_with({' ', quote}, file, start, expected_width);
    if (is_table_of_spaces(spaced, expected_width) && (is_weak || spaced.width == expected_width))
      return spaced;
  }
  if (samples[0].width > 1 && rank(samples[0]) == rank(samples[1])) {
    reject(file.path(), ": the cells could be separated by ", separator_name(samples[0].syntax.separator),
           " or by ", separator_name(samples[1].syntax.separator), "; set `separator`");
  }
  return std::move(samples.front());
}

}  // namespace

Sample sample_csv(TextFile& file, const data::CsvOptions& options) {
  const auto [start, declared] = read_preamble(file, options.skip_lines.value_or(0));
  const std::optional<char> separator = options.separator ? options.separator : declared;
  const std::size_t width = options.columns.size();
  const char quote = options.quote.value_or('"');
  Sample sample = separator ? sample_with({*separator, quote}, file, start, width)
                            : best_sample(file, quote, start, width);
  if (sample.error) std::rethrow_exception(sample.error);
  if (sample.rows.empty()) {
    reject(file.path(), ": found no rows", options.skip_lines ? " below those of `skip_lines`" : "");
  }
  return sample;
}

}  // namespace lockstep::detail::inline libdata
