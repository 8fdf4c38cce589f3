// Where the table is in a file, and what its columns are called.
#pragma once

#include <string>
#include <vector>

#include "lockstep/csv.h"
#include "lockstep/detail/csv_records.h"
#include "lockstep/detail/log.h"

namespace lockstep::detail::inline libtables {

/// Whether a file is read for prediction. Such a file may lack the labels, and its header overrides
/// CsvOptions::columns. Every row of full width is kept, so that the predictions line up with the file.
enum class CsvUse : std::uint8_t {
  labelled,
  prediction,
  numbers,  ///< a prediction that takes the columns by their places, and so needs no header
};

struct Layout {
  CsvSyntax syntax;
  bool has_stated_quote = false;
  TextPlace data;                    ///< at or before the first row
  std::size_t width = 0;             ///< of every row
  std::vector<std::string> names;    ///< empty for a column without one. Any cell past them must be empty
  std::vector<std::string> header;   ///< the header's cells, if there is a header
  bool starts_with_numbers = false;  ///< whether the first column seems to be numeric
  bool keeps_every_row = false;
  /// Whether a data row could equal the header, as with the header 0,1,2 or a single column of words.
  bool header_may_be_data = false;
  bool has_one_header = false;  ///< as `header: true` says
  Notes notes;

  /// Whether a row is blank and not to be kept, or the header once more, as in files that were joined.
  bool skips_row(const Record& record) const;
  /// Rejects a row of another width, and one that may be the header of a file that was joined on.
  void check_row(const TextFile& file, const Record& record) const;
};

Layout find_layout(TextFile& file, const data::CsvOptions& options, CsvUse use);

}  // namespace lockstep::detail::inline libtables
