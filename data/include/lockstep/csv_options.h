#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

namespace lockstep::data {

/// How to read a number with a sign, such as "12%" or "$5". Both modes ignore the currency.
enum class NumberSigns : std::uint8_t {
  convert,  ///< 12% is 0.12
  drop,     ///< 12% is 12
};

/// How to read a CSV file. An unset option is detected from the file. If the file is ambiguous, the error
/// names the option to set.
struct CsvOptions {
  /// The columns that are labels. The others are features.
  std::vector<std::string> labels;
  /// The names of the columns, for files without a header or in place of theirs.
  std::vector<std::string> columns;
  /// Whether the table's first row is a header.
  std::optional<bool> header;
  std::optional<char> separator;
  /// The decimal mark, '.' or ','. The other character may group thousands.
  std::optional<char> decimal;
  /// An iconv encoding name, such as "windows-1250". The default is UTF-8. A byte order mark overrides it.
  std::string encoding;
  /// The number of lines to skip above the table, in each file.
  std::optional<std::int64_t> skip_lines;
  /// The number of rows to skip at the end of each file. Blank rows do not count.
  std::optional<std::int64_t> skip_footer;
  /// The words for a missing value, in place of "NA", "?" and their like. An empty cell is always missing.
  std::optional<std::vector<std::string>> missing;
  /// Substitutions: a cell `text` in `column` is read as `replace[column][text]`.
  std::map<std::string, std::map<std::string, std::string>> replace;
  /// If unset, 12% is 0.12, and a column that mixes 12% with 12, or two currencies, is an error.
  std::optional<NumberSigns> signs;
  /// The character that may enclose a cell, by default '"'. kNoQuote makes every quote a part of its cell.
  std::optional<char> quote;
  static constexpr char kNoQuote = '\0';
};

}  // namespace lockstep::data
