// CSV files that go with the training files, but need not have been saved as those were.
#pragma once

#include <optional>
#include <set>
#include <string>

#include "lockstep/csv.h"

namespace lockstep::detail::inline libtables {

/// The training file's format, which applies where another file does not show its own.
struct CsvFallbacks {
  std::optional<char> decimal;  ///< for numbers such as 1.234
  std::string encoding;         ///< for a file without a byte order mark
  /// The columns of training's `replace`, which this file may lack.
  std::set<std::string> replaced_columns = {};
};

/// As data::csv(), with `fallbacks` for what the file does not show.
Dataset csv_like(const std::filesystem::path& path, const data::CsvOptions& options,
                 const CsvFallbacks& fallbacks);

/// As data::csv(), for rows to predict: the files may lack the labels and any column of `replace`.
Dataset csv_to_predict(const std::filesystem::path& path, const data::CsvOptions& options,
                       const CsvFallbacks& fallbacks);

/// Rows to predict whose columns are the elements of one array. The file needs no header.
Dataset csv_of_numbers(const std::filesystem::path& path, const data::CsvOptions& options);

}  // namespace lockstep::detail::inline libtables
