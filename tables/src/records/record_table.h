// A table in typed files. None of their formats can read a few rows from the middle quickly, as shuffling
// needs. So opening decodes all rows once, and keeps them block by block in a temporary file.
#pragma once

#include <limits>

#include "blocks/block_table.h"
#include "lockstep/detail/spill_store.h"
#include "records/row_builder.h"

namespace lockstep::detail::inline libtables {

struct RecordFiles {
  TableFormat format;
  std::vector<std::filesystem::path> paths;
  data::CsvOptions options;
  RecordUse use;
  CsvFallbacks fallbacks;
  TableSizes sizes;
  const data::Frame* frame =
      nullptr;  ///< in place of files, which its one path names; needed only while opening
};

class RecordTable final : public BlockTable {
 public:
  /// Rows of equally many numbers.
  struct ArrayType {
    DType dtype;
    std::int64_t length;
  };

  /// Reads all files. If `columns` change after the first row, it only finds the rest of them, and is not
  /// whole: a second table must read the files again.
  RecordTable(RecordFiles files, RecordColumns& columns);
  bool is_whole() const { return is_whole_; }

  std::optional<ArrayType> array_type(std::size_t column) const;
  /// The cell of a stored text or code.
  Cell text_cell(std::string_view stored, std::size_t file, std::size_t column) const;
  std::string place(RowStore::Origin origin, std::size_t column) const override;
  void read_block(std::size_t index, RowStore& out) override { out.load(spill_.get(blocks_[index])); }

 private:
  struct Typing {
    std::int64_t length = 0;  ///< of the first row's list
    bool is_array = true, has_reals = false, has_text = false, has_numbers = false;
    bool has_fractions = false;  ///< in a list
    std::int64_t shortest = std::numeric_limits<std::int64_t>::max(),
                 longest = 0;  ///< of the cells with numbers
    std::optional<RowStore::Origin> first_uneven;
    /// The dictionary of the first short texts: the stored form of each, and by code their cells.
    ByText<std::string> codes;
    std::vector<Cell> coded_cells;
  };

  std::string row_place(std::size_t file, std::int64_t number) const;
  void read_file(std::size_t file, RecordColumns& columns);
  void define_columns(const std::vector<std::string>& names);
  void add(std::span<RecordCell> cells, RowStore::Origin origin);
  void note_shape(const RecordCell& cell, std::size_t column, RowStore::Origin origin);
  /// Counts a cell, and returns it as it is to be stored.
  std::string_view counted_cell(const RecordCell& cell, std::size_t column, std::int64_t number);
  std::string_view coded(std::string_view text, std::size_t column);
  void finish_column(std::size_t column);
  void end_block();

  RecordFiles files_;
  SpillStore spill_;
  std::vector<SpillStore::Span> blocks_;
  std::vector<Typing> typings_;
  bool is_whole_ = true;

  // While the files are read
  std::vector<ColumnCounts> counts_;
  std::vector<std::string_view> row_;
  RowStore block_;
};

}  // namespace lockstep::detail::inline libtables
