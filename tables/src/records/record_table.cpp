#include "records/record_table.h"

#include <cmath>

#include "lockstep/detail/cell_text.h"
#include "lockstep/detail/input_file.h"
#include "lockstep/detail/parquet_module.h"
#include "lockstep/detail/text.h"
#include "lockstep/detail/written_numbers.h"
#include "records/readers.h"
#include "records/stored_cells.h"

namespace lockstep::detail::inline libtables {
namespace {

/// Arrow's messages lack the file's name, which those of the sink have.
void read_parquet_file(const std::filesystem::path& file, RecordSink& sink) {
  try {
    parquet_module().read(file, sink);
  } catch (const InputError& error) {
    if (std::string_view(error.what()).starts_with(file.native())) throw;
    reject(file, ": ", error.what());
  }
}

void read_records(TableFormat format, const std::filesystem::path& file, RecordSink& sink) {
  require_table_format(file, format);
  const InputFile watched(file);
  (format == TableFormat::parquet ? read_parquet_file
   : format == TableFormat::jsonl ? read_json_lines
                                  : read_examples)(file, sink);
  watched.require_unchanged();
}

}  // namespace

RecordTable::RecordTable(RecordFiles files, RecordColumns& columns)
    : BlockTable(files.options, files.sizes), files_(std::move(files)), spill_(sizes_.spill_after_bytes) {
  for (std::size_t file = 0; file < files_.paths.size(); ++file) read_file(file, columns);
  if (!is_whole_) return;
  end_block();
  settle_placeholders();
  notes_ = columns.notes();
  for (std::size_t column = 0; column < columns_.size(); ++column) finish_column(column);
}

void RecordTable::finish_column(std::size_t column) {
  Typing& typing = typings_[column];
  ColumnProfile& profile = columns_[column].profile;
  profile.is_typed_as_text = typing.has_text && !typing.has_numbers;
  profile.is_typed_as_numbers = !typing.has_text && !profile.has_lists && profile.texts == 0;
  if (profile.has_lists && !typing.has_text && typing.first_uneven &&
      (typing.has_fractions || typing.shortest == typing.longest))
    profile.uneven_array_place = place(*typing.first_uneven, column);
  typing.coded_cells.resize(typing.codes.size());
  for (const auto& [text, stored] : typing.codes) {
    // Text that may be a number depends on its file's decimal mark, so text_cell() parses it each time.
    Cell& cell = typing.coded_cells[code_in(stored)] = {text};
    if (profile.numbers > 0) continue;
    cell = value(text, files_.paths.size() - 1, column);
    cell.code = static_cast<std::int32_t>(code_in(stored));
  }
}

Cell RecordTable::text_cell(std::string_view stored, std::size_t file, std::size_t column) const {
  if (!holds_code(stored)) return value(stored, file, column);
  const Cell& cell = typings_[column].coded_cells[code_in(stored)];
  return cell.code >= 0 ? cell : value(cell.text, file, column);
}

std::string RecordTable::row_place(std::size_t file, std::int64_t number) const {
  if (number == 0) return files_.paths[file];
  const TableFormat format = files_.format;
  if (format == TableFormat::frame) return cat(files_.paths[file], ": row ", number - 1);  // as its index
  return cat(files_.paths[file],
             format == TableFormat::parquet ? ": row "
             : format == TableFormat::jsonl ? ": line "
                                            : ": record ",
             number);
}

std::string RecordTable::place(RowStore::Origin origin, std::size_t column) const {
  return cat(row_place(origin.file, origin.line), ", column '", columns_[column].name, '\'');
}

std::optional<RecordTable::ArrayType> RecordTable::array_type(std::size_t column) const {
  const Typing& typing = typings_[column];
  if (!typing.is_array) return std::nullopt;
  return ArrayType{typing.has_reals ? DType::float32 : DType::int64, typing.length};
}

void RecordTable::read_file(std::size_t file, RecordColumns& columns) {
  const std::filesystem::path& path = files_.paths[file];
  const auto place_of = [&](std::int64_t number) { return row_place(file, number); };
  bool has_rows = false;
  RowBuilder builder(columns, place_of, [&](std::span<RecordCell> cells, std::int64_t number) {
    if (rows() == 0 && is_whole_) define_columns(columns.names());
    has_rows = true;
    is_whole_ = is_whole_ && cells.size() == columns_.size() && !columns.has_refused();
    if (is_whole_) add(cells, {file, number});
  });
  const TableFormat format = files_.format;
  format == TableFormat::frame ? read_frame(*files_.frame, builder) : read_records(format, path, builder);
  if (!is_whole_) return;

  // A Parquet file has a schema, so a column that it lacks is a fault, and no missing value.
  for (std::size_t column = 0; column < columns_.size() && has_rows && format == TableFormat::parquet;
       ++column) {
    if (!builder.has_named(column))
      reject(path, ": there is no column ", quoted_excerpt(columns_[column].name),
             ", which other files have");
  }
  const std::optional<char> given = files_.options.decimal, fallback = files_.fallbacks.decimal;
  add_file(counts_, given ? std::vector(counts_.size(), *given)
                          : find_decimal_marks(place_of, fallback == ',' ? ';' : ',', counts_,
                                               names_of(columns_), fallback));
  counts_.assign(columns_.size(), {});
}

void RecordTable::define_columns(const std::vector<std::string>& names) {
  for (const std::string& name : names) {
    const std::string normal = normalized_text(name);
    columns_.push_back({.name = normal.empty() ? cat("column_", columns_.size() + 1) : normal,
                        .profile = {.unnamed = normal.empty()}});
  }
  set_replacements(files_.options, [](const std::string&) { return true; });  // a later row may add it
  typings_.resize(names.size());
  counts_.resize(names.size());
  row_.resize(names.size());
  block_.reset(0, names.size());
}

void RecordTable::note_shape(const RecordCell& cell, std::size_t column, RowStore::Origin origin) {
  Typing& typing = typings_[column];
  if (rows() == 1) typing.length = cell.values;
  typing.is_array = typing.is_array && !cell.has_text && cell.values > 1 && cell.values == typing.length;
  typing.has_reals |= cell.has_reals;
  columns_[column].profile.has_lists |= cell.values > 1;
  typing.has_text |= cell.has_text;
  if (cell.values != typing.length && !typing.first_uneven) typing.first_uneven = origin;
  if (!holds_numbers(cell.stored) || (cell.values == 1 && std::isnan(number_at(cell.stored, 0)))) return;
  typing.shortest = std::min(typing.shortest, cell.values);
  typing.longest = std::max(typing.longest, cell.values);
  for (std::size_t at = 0; cell.values > 1 && at < number_count(cell.stored) && !typing.has_fractions; ++at)
    typing.has_fractions = std::abs(std::fmod(number_at(cell.stored, at), 1)) > 0;
}

std::string_view RecordTable::counted_cell(const RecordCell& cell, std::size_t column, std::int64_t number) {
  Typing& typing = typings_[column];
  std::string_view text = cell.stored;
  if (holds_numbers(text) && cell.values > 1) {
    counts_[column].add("a list of numbers", number, missing_);
    add_to_block(text);
    return text;
  }
  if (holds_numbers(text)) {
    const double value = number_at(text, 0);
    const std::string* listed = columns_[column].listed_numbers.word_for(value);
    if (!std::isnan(value) && listed == nullptr) {
      typing.has_numbers = true;
      counts_[column].add(value, number);
      return text;
    }
    text = std::isnan(value) ? std::string_view() : *listed;
  }
  text = replaced(text, column);
  counts_[column].add(text, number, missing_);
  add_to_block(text);
  return coded(text, column);
}

std::string_view RecordTable::coded(std::string_view text, std::size_t column) {
  constexpr std::size_t kMostCodes = 4096, kLongestCoded = 64;
  if (text.empty() || text.size() > kLongestCoded) return text;
  ByText<std::string>& codes = typings_[column].codes;
  if (const auto found = codes.find(text); found != codes.end()) return found->second;
  return codes.size() == kMostCodes ? text : codes.emplace(text, coded_cell(codes.size())).first->second;
}

void RecordTable::add(std::span<RecordCell> cells, RowStore::Origin origin) {
  if (add_row()) end_block();
  for (std::size_t column = 0; column < cells.size(); ++column) {
    note_shape(cells[column], column, origin);
    row_[column] = counted_cell(cells[column], column, origin.line);
  }
  block_.append(row_, origin);
}

void RecordTable::end_block() {
  if (block_.rows() == 0) return;
  blocks_.push_back(spill_.put(block_.saved()));
  block_.reset(0, columns_.size());
}

}  // namespace lockstep::detail::inline libtables
