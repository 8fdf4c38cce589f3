// A source as a table of cells, each of which is missing, a number or text.
#pragma once

#include <cmath>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "lockstep/dataset.h"
#include "lockstep/detail/log.h"

namespace lockstep::detail::inline libdata {

using Rows = std::span<const std::int64_t>;

struct Cell {
  /// Trimmed UTF-8, and empty if the value is missing.
  std::string_view text;
  /// As the file writes numbers. Finite, or NaN if the text is no number. "inf" is no number.
  double number = 0;
  /// The word, such as "NA", for which a CSV cell is taken as missing by default. It is empty if the cell is,
  /// or if `missing` lists the word.
  std::string_view missing_word = {};
  /// 12 for "12%", whose number is 0.12.
  std::optional<double> percent = {};

  bool is_missing() const { return text.empty(); }
  bool is_number() const { return !std::isnan(number); }
};

struct Cells {
  std::vector<Cell> values;
  std::shared_ptr<const void> storage;  ///< of their text
};

/// The first cell of a column that has one kind of sign.
struct SignExample {
  std::string sign;  ///< "%", a currency, or "plain" for a number without either that is outside [-1, 1]
  std::string text, place;
};

/// What opening a table found in one column. It covers every row of the files, held out or not.
struct ColumnProfile {
  std::int64_t numbers = 0, texts = 0, missing = 0;
  bool whole = true;       ///< whether every number is an integer
  bool unnamed = false;    ///< its header is empty, as that of the row numbers from pandas and R is
  std::string first_text;  ///< the first cell that is neither missing nor a number
  std::string first_text_place;
  std::int64_t missing_words = 0;           ///< the missing cells that have a Cell::missing_word
  double low = HUGE_VAL, high = -HUGE_VAL;  ///< of the numbers, with 12% as 12
  std::vector<SignExample> signs;           ///< none if CsvOptions::signs says how to read them
};

/// A source that may have cells of its own. The functions below take any source.
class CellSource : public data::Source {
 public:
  virtual const ColumnProfile* profile(int column) const = 0;
  virtual void cells(int column, Rows rows, Cells& out) const = 0;
  virtual Notes notes() const = 0;
};

/// Null unless the column comes from a CSV file.
const ColumnProfile* column_profile(const data::Source& source, int column);

/// What reading left out or assumed, such as a title above the header: one line each, for the log.
Notes reading_notes(const data::Source& source);

/// One cell per row, from a column of text or of one number per row. Columns that are read in turn for the
/// same rows share the work of finding them.
void read_cells(const data::Source& source, int column, Rows rows, Cells& out);

/// Visits all rows in order, in runs small enough for memory: the way to read a source from end to end.
void scan_rows(const data::Source& source, const std::function<void(Rows)>& visit);
void scan_first_rows(const data::Source& source, std::int64_t count, const std::function<void(Rows)>& visit);

/// Throws "adult.data: line 7, column 'age': found 'ten', expected " and then `expected`.
[[noreturn]] void reject_cell(const data::Source& source, int column, std::int64_t row, const Cell& cell,
                              std::string_view expected);

/// What names that differ only in case, spaces and the marks "_-.#" have in common.
std::string name_key(std::string_view name);
/// The column of that very name, else the only one with the same name_key().
std::optional<int> find_column(const data::Source& source, std::string_view name);
/// The same. Rejects an unknown name, and suggests the nearest.
int column_named(const data::Source& source, std::string_view name);

/// The same data with these columns, and no others, as its labels.
Dataset with_labels(const Dataset& dataset, const std::vector<std::string>& names);

}  // namespace lockstep::detail::inline libdata
