// A table in CSV files. Opening reads them once, to check every row, find what the columns hold and cut the
// rows into blocks. A block can then be read again by itself.
#pragma once

#include <deque>
#include <map>

#include "csv/column_counts.h"
#include "csv/layout.h"
#include "csv/row_store.h"
#include "lockstep/detail/cells.h"
#include "lockstep/detail/csv_like.h"

namespace lockstep::detail::inline libtables {

/// The block sizes decide the order of training, so the defaults must never change. Tests make them small.
struct CsvSizes {
  std::int64_t block_rows = 1 << 13;
  std::int64_t block_cells = 1 << 16;
  std::int64_t block_text_bytes = 1 << 19;
  std::int64_t chunk_bytes = 1 << 16;  ///< the bytes that are read and decoded at a time
  std::int64_t gzip_index_bytes_in_memory = 8 << 20;
};

class CsvTable {
 public:
  struct Column {
    std::string name;
    ColumnProfile profile;
    std::map<std::string, std::string, std::less<>> replacements;
    std::int64_t placeholders = 0;
    bool placeholders_are_missing = false;
    bool has_percents = false;  ///< whether 12% is read as 0.12
  };

  CsvTable(const std::filesystem::path& pattern, const data::CsvOptions& options, CsvUse use,
           const CsvSizes& sizes, const CsvFallbacks& fallbacks);

  std::int64_t rows() const { return rows_; }
  const std::vector<Column>& columns() const { return columns_; }
  const Notes& notes() const { return notes_; }
  /// The first row of each block. They depend on the cells alone, and not on how the files store them.
  Rows block_starts() const { return block_starts_; }

  /// The file, line and column of a cell, for messages.
  std::string place(RowStore::Origin origin, std::size_t column) const;
  char decimal_mark(std::size_t file, std::size_t column) const {
    return files_[file].columns[column].decimal;
  }

  /// Parses the text of a cell with the file's decimal mark and missing words.
  Cell value(std::string_view text, std::size_t file, std::size_t column) const;
  /// Reads one block, and rejects a file that has changed. Not thread-safe.
  void read_block(std::size_t index, RowStore& out);

 private:
  /// A column of the table in one file.
  struct FileColumn {
    std::optional<std::size_t> cell;  ///< none for an unnamed column that the file lacks
    char decimal = '.';
  };

  struct File {
    TextFile text;
    Layout layout;
    std::vector<FileColumn> columns;
    std::int64_t end_row = 0;
  };

  struct Block {
    std::size_t file;
    TextPlace place;
    std::int64_t text_bytes = 0, missing_word_bytes = 0;
    std::size_t checksum = 0;
  };

  void define_columns(const File& file, const data::CsvOptions& options, CsvUse use);
  void match_columns(File& file) const;
  void scan(File& file, const data::CsvOptions& options, const CsvSizes& sizes);
  void add_to_profiles(const File& file, std::span<const ColumnCounts> column_counts);
  void add_signs(const ColumnCounts::Reading& reading, std::size_t column);
  void finish_columns();
  std::vector<std::string> names() const;
  std::string_view cell(const File& file, const Record& record, std::size_t column) const;

  CsvFallbacks fallbacks_;
  std::optional<data::NumberSigns> signs_;
  MissingWords missing_;
  SpillStore spill_;
  std::deque<File> files_;
  std::vector<Column> columns_;
  Notes notes_;
  std::int64_t rows_ = 0;
  std::vector<Block> blocks_;
  std::vector<std::int64_t> block_starts_;
};

/// data::csv(), for any use and with blocks of any size.
Dataset open_csv(const std::filesystem::path& pattern, const data::CsvOptions& options, CsvUse use,
                 const CsvSizes& sizes = {}, const CsvFallbacks& fallbacks = {});

}  // namespace lockstep::detail::inline libtables
