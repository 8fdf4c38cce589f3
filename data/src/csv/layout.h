// Where the table is in a file, and what its columns are called.
#pragma once

#include <string>
#include <vector>

#include "csv/records.h"
#include "lockstep/csv.h"

namespace lockstep::detail {

/// Rows to predict may lack the labels, and any header of theirs wins over CsvOptions::columns.
enum class CsvUse : std::uint8_t { labelled, prediction };

struct Layout {
  char separator = ',';
  TextPlace data;                    ///< at or before the first row
  std::size_t width = 0;             ///< of every row
  std::vector<std::string> names;    ///< empty for a column without one. Any cell past them must be empty
  std::vector<std::string> header;   ///< its cells, if there is one
  bool starts_with_numbers = false;  ///< whether the first column seems to hold them
  std::vector<std::string> notes;

  /// Whether a row is blank, or the header once more, as in files that were joined end to end.
  bool passes_over(const Record& record) const;
  /// Rejects a row of another width.
  void check_width(const TextFile& file, const Record& record) const;
};

Layout find_layout(TextFile& file, const data::CsvOptions& options, CsvUse use);

}  // namespace lockstep::detail
