#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

namespace lockstep::data {

/// What the sign of a number such as "12%" or "$5" does. Neither tells one currency from another.
enum class NumberSigns : std::uint8_t {
  convert,  ///< 12% is 0.12
  drop,     ///< 12% is 12
};

/// What is left unset is found from the file. Where the file could be read in two ways, the error names the
/// option that settles it.
struct CsvOptions {
  /// The columns that are labels. The others are features.
  std::vector<std::string> labels;
  /// The names of the columns, for files without a header or in place of theirs.
  std::vector<std::string> columns;
  /// Whether the table's first row is a header.
  std::optional<bool> header;
  std::optional<char> separator;
  /// '.' or ','. The other may group thousands.
  std::optional<char> decimal;
  /// One of iconv's names, such as "windows-1250". The default is UTF-8. A byte order mark overrules both.
  std::string encoding;
  /// The lines above the table, in each file.
  std::optional<std::int64_t> skip_lines;
  /// The rows at the end of each file, blank ones aside, that are no data.
  std::optional<std::int64_t> skip_footer;
  /// The words for a missing value, in place of "NA", "?" and their like. An empty cell is always missing.
  std::optional<std::vector<std::string>> missing;
  /// For each column, cells and the text to read in their place.
  std::map<std::string, std::map<std::string, std::string>> replace;
  /// Without it 12% is 0.12, and a column that mixes 12% with 12, or two currencies, is refused.
  std::optional<NumberSigns> signs;
};

}  // namespace lockstep::data
