// What the tables of all formats share: rows in blocks that can be read by themselves, and the meaning of a
// cell's text.
#pragma once

#include <map>

#include "blocks/column_counts.h"
#include "blocks/listed_numbers.h"
#include "blocks/row_store.h"
#include "lockstep/detail/cells.h"
#include "lockstep/detail/csv_like.h"

namespace lockstep::detail::inline libtables {

/// The block sizes decide the order of training, so the defaults must not change. Tests make them small.
struct TableSizes {
  std::int64_t block_rows = 1 << 13;
  std::int64_t block_cells = 1 << 16;
  std::int64_t block_text_bytes = 1 << 19;
  std::int64_t chunk_bytes = 1 << 16;        ///< the bytes that are read and decoded at a time
  std::int64_t spill_after_bytes = 8 << 20;  ///< of a gzip index, or of decoded rows
};

class BlockTable {
 public:
  struct Column {
    std::string name;
    ColumnProfile profile;
    std::map<std::string, std::string, std::less<>> replacements;
    ListedNumbers listed_numbers;
    std::int64_t placeholders = 0;
    bool placeholders_are_missing = false;
    bool has_percents = false;  ///< whether 12% is read as 0.12
  };

  BlockTable(const BlockTable&) = delete;
  BlockTable& operator=(const BlockTable&) = delete;
  virtual ~BlockTable() = default;

  std::int64_t rows() const { return rows_; }
  const std::vector<Column>& columns() const { return columns_; }
  const Notes& notes() const { return notes_; }
  /// The first row of each block. They depend on the cells alone, and not on how the files store them.
  Rows block_starts() const { return block_starts_; }
  bool has_decimal_commas() const;

  /// The file, line and column of a cell, for messages.
  virtual std::string place(RowStore::Origin origin, std::size_t column) const = 0;
  /// Not thread-safe.
  virtual void read_block(std::size_t index, RowStore& out) = 0;
  /// Parses the text of a cell with the file's decimal mark and missing words.
  Cell value(std::string_view text, std::size_t file, std::size_t column) const;

 protected:
  BlockTable(const data::CsvOptions& options, const TableSizes& sizes)
      : sizes_(sizes), missing_(options.missing), signs_(options.signs), decimal_(options.decimal) {}

  /// Gives the columns their part of `replace` and `missing`. Rejects a column that is absent, unless
  /// `may_lack` it.
  void set_replacements(const data::CsvOptions& options,
                        const std::function<bool(const std::string&)>& may_lack);
  /// A cell after `replace`. A number that `missing` lists gets the spelling that it has there.
  std::string_view replaced(std::string_view text, std::size_t column, char separator = ',') const;
  /// Counts a row, and says whether it starts a block.
  bool add_row();
  /// Counts a cell of that row towards its block's size.
  void add_to_block(std::string_view text);
  /// Ends a file, in which the columns have these decimal marks.
  void add_file(std::span<const ColumnCounts> column_counts, std::vector<char> marks);
  /// After the last file, decides whether words such as "-" are missing values.
  void settle_placeholders();
  void remove_column(std::size_t column);

  TableSizes sizes_;
  MissingWords missing_;
  std::vector<Column> columns_;
  Notes notes_;

 private:
  void add_signs(const ColumnCounts::Reading& reading, std::size_t file, std::size_t column);

  std::optional<data::NumberSigns> signs_;
  std::optional<char> decimal_;
  std::vector<std::vector<char>> decimal_marks_;  ///< by file and column
  std::int64_t rows_ = 0, rows_per_block_ = 0, block_text_bytes_ = 0;
  std::vector<std::int64_t> block_starts_;
};

}  // namespace lockstep::detail::inline libtables
