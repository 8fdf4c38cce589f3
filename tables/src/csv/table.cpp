#include "csv/table.h"

#include <algorithm>
#include <functional>
#include <utility>

#include "blocks/paths.h"
#include "csv/footer.h"
#include "lockstep/detail/cell_text.h"
#include "lockstep/detail/name_index.h"
#include "lockstep/detail/table_formats.h"

namespace lockstep::detail::inline libtables {
namespace {

/// The names of a file's columns, with "column_3" for a third that has none.
std::vector<std::string> complete_names(const TextFile& file, const Layout& layout) {
  std::vector<std::string> names = layout.names;
  std::map<std::string_view, std::size_t> numbers;
  for (std::size_t number = 1; number <= names.size(); ++number) {
    std::string& name = names[number - 1];
    if (name.empty()) name = cat("column_", number);
    if (const auto [first, is_new] = numbers.emplace(name, number); !is_new) {
      if (layout.keeps_every_row) continue;
      reject(file.path(), ": the columns ", first->second, " and ", number, " are both named ",
             quoted_excerpt(name), "; rename one, or give all names in `columns` with `header: true`");
    }
  }
  // A model that reads neither of two columns with one name is unharmed, and any other misses that name.
  std::map<std::string, int> counts;
  for (const std::string& name : names) ++counts[name];
  for (std::size_t index = 0; index < names.size(); ++index) {
    if (counts[names[index]] > 1) names[index] += cat(" (column ", index + 1, ')');
  }
  return names;
}

std::size_t with_record(std::size_t checksum, const Record& record) {
  return checksum * 31 + (record.is_blank() ? 0 : std::hash<std::string_view>()(record.raw));
}

/// Rejects a file that may be UTF-8, if its encoding was stated for the training data or a whole pattern.
void require_unambiguous_encoding(const TextFile& file, bool is_inherited) {
  const std::optional<std::int64_t> line = first_ambiguous_line(file);
  if (!line) return;
  reject_line(file, *line, "found text that could be UTF-8, but ",
              is_inherited
                  ? cat("the training data is ", file.encoding(),
                        "; set `encoding` for this file to utf-8 or to ", file.encoding())
                  : cat("`encoding` is ", file.encoding(),
                        " for all files of the pattern; save them all as UTF-8, and remove that key"));
}

/// The checksums of the blocks would miss rows that were appended.
void require_same_size(const TextFile& file) {
  std::error_code ignored;
  if (std::cmp_not_equal(std::filesystem::file_size(file.path(), ignored), file.stamp().size))
    reject_changed_file(file.path());
}

/// The next record of a file that was sound when it was opened.
const Record* next_again(RecordReader& reader, const TextFile& file) {
  try {
    return reader.next();
  } catch (const InputError&) {
    if (InputFile(file.path()).stamp() == file.stamp()) throw;
    reject_changed_file(file.path());
  }
}

}  // namespace

CsvTable::CsvTable(const std::filesystem::path& pattern, const data::CsvOptions& options, CsvUse use,
                   const TableSizes& sizes, const CsvFallbacks& fallbacks)
    : BlockTable(options, sizes), fallbacks_(fallbacks), spill_(sizes.spill_after_bytes) {
  const std::vector<std::filesystem::path> paths = matching_files(pattern);
  for (const std::filesystem::path& path : paths) {
    require_table_format(path, TableFormat::csv);
    const bool inherits = options.encoding.empty() && !fallbacks.encoding.empty();
    File& file = files_.emplace_back(
        File{.text = {path, inherits ? fallbacks.encoding : options.encoding, spill_, sizes.chunk_bytes}});
    if (inherits || paths.size() > 1) require_unambiguous_encoding(file.text, inherits);
    file.layout = find_layout(file.text, options, use);
    notes_.insert(notes_.end(), file.layout.notes.begin(), file.layout.notes.end());
    if (files_.size() == 1) define_columns(file, options, use);
    match_columns(file);
    scan(file, options);
    if (!InputFile(path).stamp().same_size_and_mtime(file.text.stamp())) reject_changed_file(path);
  }
  if (rows() == 0) {
    reject(pattern, ": found no rows of data",
           files_[0].layout.header.empty()
               ? " with a cell for each of `columns`; if spaces separate the cells, set `separator: space`"
               : " below the header");
  }
  settle_placeholders();
  remove_empty_unnamed_columns();
}

void CsvTable::define_columns(const File& file, const data::CsvOptions& options, CsvUse use) {
  const std::vector<std::string> all = complete_names(file.text, file.layout);
  for (std::size_t index = 0; index < all.size(); ++index) {
    columns_.push_back({.name = all[index], .profile = {.unnamed = file.layout.names[index].empty()}});
  }
  located(file.text.path().native(), [&] {
    set_replacements(options, [&](const std::string& name) {
      return use != CsvUse::labelled || fallbacks_.replaced_columns.contains(name);
    });
  });
}

void CsvTable::match_columns(File& file) const {
  const std::vector<std::string> own = complete_names(file.text, file.layout);
  const NameIndex index(own);
  const std::filesystem::path& first = files_.front().text.path();
  std::vector<bool> matched(own.size());
  for (const Column& column : columns_) {
    const std::optional<std::size_t> found = index.find(column.name);
    if (found ? matched[*found] : !column.profile.unnamed) {
      reject(file.text.path(), ": there is no column ", quoted_excerpt(column.name), ", which ", first,
             " has");
    }
    if (found) matched[*found] = true;
    file.cells.push_back(found);
  }
  for (std::size_t cell = 0; cell < own.size(); ++cell) {
    if (matched[cell] || file.layout.names[cell].empty()) continue;
    reject(file.text.path(), ": found the column ", quoted_excerpt(own[cell]), ", which ", first, " lacks");
  }
}

void CsvTable::scan(File& file, const data::CsvOptions& options) {
  std::vector<ColumnCounts> column_counts(columns_.size());
  std::int64_t last_line = 0;
  const auto add_record = [&](const Record& record) {
    file.layout.check_row(file.text, record);
    last_line = record.place.line;
    if (add_row()) blocks_.push_back({files_.size() - 1, record.place});
    Block& block = blocks_.back();
    block.checksum = with_record(block.checksum, record);
    for (std::size_t column = 0; column < column_counts.size(); ++column) {
      const std::string_view text = cell(file, record, column);
      block.text_bytes += std::ssize(text);
      add_to_block(text);
      column_counts[column].add(text, record.place.line, missing_);
    }
  };
  if (auto note = read_to_footer(file.text, file.layout, missing_, options.skip_footer, add_record))
    notes_.emplace_back(*note);
  file.end_row = rows();

  const auto line_place = [&](std::int64_t line) { return cat(file.text.path(), ": line ", line); };
  const std::vector<char> marks =
      options.decimal ? std::vector(column_counts.size(), *options.decimal)
                      : find_decimal_marks(line_place, file.layout.syntax.separator, column_counts,
                                           names_of(columns_), fallbacks_.decimal);
  if (!options.skip_footer && !file.layout.keeps_every_row &&
      ends_with_sums(column_counts, marks, last_line)) {
    reject_line(
        file.text, last_line,
        "found what may be a row of totals, whose numbers are the sums of those above; set `skip_footer` "
        "to the number of rows from here to the end to leave them out, or to 0 if they are data");
  }
  add_file(column_counts, marks);
  if (!options.decimal && std::ranges::count(marks, ',') > 0) {
    notes_.emplace_back(cat(file.text.path(), ": read with decimal commas"));
  }
}

// Separators at the ends of the lines make no columns.
void CsvTable::remove_empty_unnamed_columns() {
  for (std::ptrdiff_t index = std::ssize(columns_) - 1; index >= 0 && columns_.size() > 1; --index) {
    const ColumnProfile& profile = columns_[index].profile;
    if (!profile.unnamed || profile.missing < rows()) continue;
    remove_column(index);
    for (File& file : files_) file.cells.erase(file.cells.begin() + index);
  }
}

void CsvTable::read_block(std::size_t index, RowStore& out) {
  const Block& block = blocks_[index];
  const std::int64_t first = block_starts()[index];
  const std::int64_t end = index + 1 < blocks_.size() ? block_starts()[index + 1] : rows();
  out.reset(end - first, columns_.size());
  out.reserve_text(block.text_bytes);
  std::vector<std::string_view> cells(columns_.size());
  std::size_t checksum = 0;

  std::size_t number = block.file;
  for (std::int64_t row = first; row < end; ++number) {
    File& file = files_[number];
    require_same_size(file.text);
    RecordReader reader(file.text, file.layout.syntax, number == block.file ? block.place : file.layout.data);
    while (row < std::min(end, file.end_row)) {
      const Record* record = next_again(reader, file.text);
      if (record != nullptr && file.layout.skips_row(*record)) continue;
      if (record == nullptr || record->cells.size() != file.layout.width)
        reject_changed_file(file.text.path());
      checksum = with_record(checksum, *record);
      for (std::size_t column = 0; column < cells.size(); ++column)
        cells[column] = cell(file, *record, column);
      out.set(row++ - first, cells, {number, record->place.line});
    }
  }
  if (checksum != block.checksum) reject_changed_file(files_[number - 1].text.path());
}

std::string CsvTable::place(RowStore::Origin origin, std::size_t column) const {
  return cat(files_[origin.file].text.path(), ": line ", origin.line, ", column '", columns_[column].name,
             "'");
}

std::string_view CsvTable::cell(const File& file, const Record& record, std::size_t column) const {
  const std::optional<std::size_t>& index = file.cells[column];
  return replaced(index ? record.cells[*index] : "", column, file.layout.syntax.separator);
}

}  // namespace lockstep::detail::inline libtables
