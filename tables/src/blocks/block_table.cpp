#include "blocks/block_table.h"

#include <algorithm>
#include <cmath>

#include "lockstep/detail/cell_text.h"
#include "lockstep/detail/name_index.h"
#include "lockstep/detail/text.h"
#include "lockstep/detail/written_numbers.h"

namespace lockstep::detail::inline libtables {

bool BlockTable::has_decimal_commas() const { return std::ranges::count(decimal_marks_.front(), ',') > 0; }

Cell BlockTable::value(std::string_view text, std::size_t file, std::size_t column) const {
  const Column& described = columns_[column];
  if (missing_.anywhere(text) || (described.placeholders_are_missing && missing_.among_numbers(text)))
    return {.number = kNoNumber, .missing_word = missing_.are_given() ? std::string_view() : text};
  if (described.profile.numbers == 0) return {text, kNoNumber};
  const double number = written_number(text, decimal_marks_[file][column]);
  if (!described.has_percents || std::isnan(number) || sign_of(text) != kPercent) return {text, number};
  return {.text = text, .number = hundredth(number), .percent = number};
}

void BlockTable::set_replacements(const data::CsvOptions& options,
                                  const std::function<bool(const std::string&)>& may_lack) {
  const std::vector<std::string> names = names_of(columns_);
  const NameIndex index(names);
  for (const auto& [name, replacements] : options.replace) {
    const std::optional<std::size_t> column = index.find(name);
    if (!column && may_lack(name)) continue;
    if (!column) reject("there is no column '", name, "' for `replace`; ", suggest(name, names));
    for (const auto& [from, to] : replacements) {
      columns_[*column].replacements[normalized_text(from)] = normalized_text(to);
      columns_[*column].listed_numbers.add(normalized_text(from));
    }
  }
  for (const std::string& word : options.missing.value_or(std::vector<std::string>())) {
    for (Column& column : columns_) column.listed_numbers.add(word);
  }
}

std::string_view BlockTable::replaced(std::string_view text, std::size_t column, char separator) const {
  const Column& described = columns_[column];
  const auto& replacements = described.replacements;
  if (const auto found = replacements.find(text); found != replacements.end()) return found->second;
  if (described.listed_numbers.empty() || missing_.anywhere(text)) return text;

  // Where commas separate the cells, points do not group thousands.
  const bool has_point = separator == ',' && text.find(',') == std::string_view::npos;
  const std::string_view word = described.listed_numbers.word_for(
      text, !decimal_ && has_point ? std::optional('.') : decimal_, described.name);
  const auto found = replacements.find(word);
  if (found == replacements.end()) return word;
  // A fraction that stands for a word is a category, and the versions 1.1 and 1.10 are not the same one.
  const bool becomes_word = !missing_.anywhere(found->second) && !could_be_number(found->second);
  return becomes_word && std::fmod(plain_number(word), 1) != 0 ? text : std::string_view(found->second);
}

bool BlockTable::add_row() {
  if (rows_ == 0) {
    const std::int64_t named =
        std::ranges::count_if(columns_, [](const Column& c) { return !c.profile.unnamed; });
    rows_per_block_ = std::clamp<std::int64_t>(sizes_.block_cells / (named + 1), 1, sizes_.block_rows);
  }
  const bool starts = rows_ == 0 || rows_ - block_starts_.back() == rows_per_block_ ||
                      block_text_bytes_ >= sizes_.block_text_bytes;
  if (starts) {
    block_starts_.push_back(rows_);
    block_text_bytes_ = 0;
  }
  ++rows_;
  return starts;
}

// Numbers, dates and missing values do not count, since every program writes them at another length.
void BlockTable::add_to_block(std::string_view text) {
  constexpr std::size_t kLongestNumberOrDate = 40;
  if (missing_.anywhere(text)) return;
  const char first = text.front();
  if (text.size() > kLongestNumberOrDate || !(is_digit(first) || first == '-' || first == '.'))
    block_text_bytes_ += std::ssize(text);
}

void BlockTable::add_file(std::span<const ColumnCounts> column_counts, std::vector<char> marks) {
  const std::size_t file = decimal_marks_.size();
  for (std::size_t index = 0; index < columns_.size(); ++index) {
    const ColumnCounts& counts = column_counts[index];
    const ColumnCounts::Reading& reading = counts.with(marks[index]);
    ColumnProfile& profile = columns_[index].profile;
    // A placeholder stands in until there is a surer example of text.
    const Example& example = reading.text.line != 0 ? reading.text : counts.placeholder;
    if (profile.texts == 0 && example.line != 0) {
      profile.first_text = example.text;
      profile.first_text_place = place({file, example.line}, index);
    }
    profile.numbers += reading.numbers;
    profile.texts += counts.values - reading.numbers;
    profile.missing += counts.missing;
    profile.whole = profile.whole && reading.whole;
    profile.low = std::min(profile.low, reading.low);
    profile.high = std::max(profile.high, reading.high);
    if (!missing_.are_given()) profile.missing_words += counts.missing_by_word;
    columns_[index].placeholders += counts.placeholders;
    add_signs(reading, file, index);
  }
  decimal_marks_.push_back(std::move(marks));
}

void BlockTable::add_signs(const ColumnCounts::Reading& reading, std::size_t file, std::size_t column) {
  std::vector<SignExample>& known = columns_[column].profile.signs;
  for (const auto& [sign, example] : reading.signs) {
    columns_[column].has_percents |= sign == kPercent && signs_ != data::NumberSigns::drop;
    if (signs_ || std::ranges::count(known, sign, &SignExample::sign) > 0) continue;
    known.push_back({std::string(sign), example.text, place({file, example.line}, column)});
  }
}

void BlockTable::settle_placeholders() {
  for (Column& column : columns_) {
    ColumnProfile& profile = column.profile;
    column.placeholders_are_missing = profile.numbers > profile.texts;
    (column.placeholders_are_missing ? profile.missing : profile.texts) += column.placeholders;
    if (profile.texts == 0) profile.first_text = profile.first_text_place = "";
    if (column.placeholders_are_missing) profile.missing_words += column.placeholders;
  }
}

void BlockTable::remove_column(std::size_t column) {
  const auto offset = static_cast<std::ptrdiff_t>(column);
  columns_.erase(columns_.begin() + offset);
  for (std::vector<char>& marks : decimal_marks_) marks.erase(marks.begin() + offset);
}

}  // namespace lockstep::detail::inline libtables
