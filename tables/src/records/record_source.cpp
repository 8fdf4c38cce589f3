#include "records/record_source.h"

#include <cmath>
#include <map>

#include "blocks/paths.h"
#include "blocks/table_source.h"
#include "lockstep/detail/input_file.h"
#include "lockstep/detail/name_index.h"
#include "lockstep/detail/sources.h"
#include "lockstep/detail/text.h"
#include "records/stored_cells.h"

namespace lockstep::detail::inline libtables {
namespace {

class RecordSource final : public TableSource {
 public:
  RecordSource(std::string origin, const std::shared_ptr<RecordTable>& table, const RecordFiles& files)
      : TableSource(std::move(origin), table, files.options, files.use == RecordUse::prediction),
        records_(table.get()) {
    for (std::size_t index = 0; index < columns_.size(); ++index) {
      const std::optional<RecordTable::ArrayType> array = table->array_type(index);
      if (!array) continue;
      columns_[index].is_text = false;
      columns_[index].dtype = array->dtype;
      columns_[index].dims = {array->length};
    }
  }

  const ColumnProfile* profile(int column) const override {
    return is_array(column) ? nullptr : TableSource::profile(column);
  }

  void cells(int column, Rows rows, Cells& out) const override {
    column_of(*this, column);
    const auto storage = std::make_shared<Storage>(gather(rows));
    out.storage = storage;
    out.values.resize(rows.size());
    std::vector<std::pair<std::size_t, std::size_t>> written;  // each row, and the end of its text
    for (std::size_t row = 0; row < rows.size(); ++row) {
      const std::string_view stored = storage->rows->cell(row, column);
      if (!holds_numbers(stored)) {
        out.values[row] = records_->text_cell(stored, storage->rows->origin(row).file, column);
        continue;
      }
      out.values[row] = {kUnwrittenNumber, number_at(stored, 0)};
      if (!out.needs_text && number_count(stored) == 1 && !exceeds_double_precision(out.values[row].number))
        continue;
      append_numbers(storage->text, stored);
      written.emplace_back(row, storage->text.size());
    }
    for (std::size_t start = 0; const auto& [row, end] : written) {
      const std::string_view text = std::string_view(storage->text).substr(start, end - start);
      out.values[row].text = text;
      if (number_count(storage->rows->cell(row, column)) > 1)
        out.values[row] = table_->value(text, storage->rows->origin(row).file, column);
      start = end;
    }
  }

  void read(int column, Rows rows, Array& out) const override {
    if (!is_array(column)) return TableSource::read(column, rows, out);
    check_read(*this, column, rows, out);
    const std::shared_ptr<const RowStore> store = gather(rows);
    for (std::int64_t at = 0, row = 0; row < std::ssize(rows); ++row) {
      const std::string_view stored = store->cell(row, column);
      for (std::size_t index = 0; index < number_count(stored); ++index)
        out.set(at++, number_at(stored, index));
    }
    require_finite(*this, column, rows, out);
  }

 private:
  struct Storage {
    explicit Storage(std::shared_ptr<const RowStore> own_rows) : rows(std::move(own_rows)) {}

    std::shared_ptr<const RowStore> rows;
    std::string text;  ///< of the numbers
  };

  bool is_array(int column) const { return !column_of(*this, column).dims.empty(); }

  const RecordTable* records_;  ///< which the base class owns
};

/// Keys such as `age` and `Age` that share no row would each be missing where the other is written.
void check_spellings(const RecordTable& table) {
  std::map<std::string, const BlockTable::Column*> seen;
  for (const BlockTable::Column& column : table.columns()) {
    const auto [other, is_new] = seen.emplace(case_key(column.name), &column);
    if (is_new || other->second->profile.missing + column.profile.missing < table.rows()) continue;
    reject("some rows have '", other->second->name, "' and others '", column.name,
           "'; spell them alike, or list one under `skip_columns`");
  }
}

void check_columns(const RecordTable& table, const RecordFiles& files, bool has_skipped) {
  std::vector<std::string> names = names_of(table.columns());
  if (names.empty()) reject("found no rows of data", has_skipped ? " outside `skip_columns`" : "");
  const NameIndex index(names);
  for (const auto& [name, replacements] : files.options.replace) {
    if (!index.find(name) && files.use != RecordUse::prediction &&
        !files.fallbacks.replaced_columns.contains(name))
      reject("there is no column '", name, "' for `replace`; ", suggest(name, names));
  }
  std::ranges::sort(names);
  if (const auto twice = std::ranges::adjacent_find(names); twice != names.end())
    reject("two columns are named '", *twice, '\'');
  if (files.format != TableFormat::parquet && files.frame == nullptr) check_spellings(table);
}

data::CsvOptions csv_options_for(const data::RecordOptions& given) {
  return {.labels = given.labels,
          .decimal = given.decimal,
          .missing = given.missing,
          .replace = given.replace,
          .signs = given.signs};
}

Dataset open_for_training(TableFormat format, const std::filesystem::path& path,
                          const data::RecordOptions& given) {
  return open_records(format, path, csv_options_for(given), given.skip_columns, RecordUse::training);
}

}  // namespace

Dataset open_records(const std::filesystem::path& path, RecordFiles files,
                     const std::vector<std::string>& skip_columns) {
  check_decimal_mark(files.options.decimal);
  std::error_code ignored;
  const bool is_folder = files.format == TableFormat::parquet && std::filesystem::is_directory(path, ignored);
  files.paths = files.frame != nullptr
                    ? std::vector{path}
                    : without_empty_shards(is_folder ? parquet_files_in(path) : matching_files(path));
  RecordColumns columns(skip_columns, files.use);
  auto table = std::make_shared<RecordTable>(files, columns);
  located(path.native(), [&] { columns.finish(); });
  if (!table->is_whole()) {
    table.reset();
    table = std::make_shared<RecordTable>(files, columns);
  }
  if (!table->is_whole()) reject_changed_file(path);
  located(path.native(), [&] { check_columns(*table, files, !skip_columns.empty()); });
  return Dataset(std::make_shared<RecordSource>(path, table, files));
}

Dataset open_records(TableFormat format, const std::filesystem::path& path, const data::CsvOptions& options,
                     const std::vector<std::string>& skip_columns, RecordUse use,
                     const CsvFallbacks& fallbacks) {
  return open_records(path, {.format = format, .options = options, .use = use, .fallbacks = fallbacks},
                      skip_columns);
}

}  // namespace lockstep::detail::inline libtables

namespace lockstep::data {

Dataset parquet(const std::filesystem::path& path, const RecordOptions& options) {
  return detail::open_for_training(detail::TableFormat::parquet, path, options);
}

Dataset jsonl(const std::filesystem::path& path, const RecordOptions& options) {
  return detail::open_for_training(detail::TableFormat::jsonl, path, options);
}

Dataset tfrecord(const std::filesystem::path& path, const RecordOptions& options) {
  return detail::open_for_training(detail::TableFormat::tfrecord, path, options);
}

Dataset from_frame(const Frame& frame, const RecordOptions& options) {
  return detail::open_frame(frame, detail::csv_options_for(options), options.skip_columns,
                            detail::RecordUse::training);
}

}  // namespace lockstep::data
