// The first rows of a file, and the separator that they show.
#pragma once

#include <exception>
#include <vector>

#include "lockstep/csv_options.h"
#include "lockstep/detail/csv_records.h"

namespace lockstep::detail::inline libdata {

struct Sample {
  CsvSyntax syntax;
  TextPlace start;
  std::vector<OwnedRecord> rows;  ///< without the blank ones
  std::size_t width = 1;          ///< the usual number of cells in a row
  std::exception_ptr error;       ///< the parse error that ended the sample, if any
};

/// Reads the first rows, below `skip_lines` and Excel's "sep=" line, and detects the separator. Rejects a
/// file without rows, or one that two separators fit equally well.
Sample sample_csv(TextFile& file, const data::CsvOptions& options);

}  // namespace lockstep::detail::inline libdata
