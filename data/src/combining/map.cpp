// Rows that a user's function makes or changes.

#include <algorithm>

#include "lockstep/detail/images.h"
#include "lockstep/detail/sources.h"
#include "lockstep/detail/text.h"
#include "lockstep/detail/threefry.h"
#include "lockstep/detail/transforms.h"
#include "read_settings.h"

namespace lockstep::detail::inline libdata {
namespace {

using data::Row;

/// The function must see images at one scale, in training and outside it.
Dataset with_crops_centred(Dataset dataset) {
  const std::vector<Column> columns = dataset.source()->columns();
  for (int index = 0; index < std::ssize(columns); ++index) {
    if (columns[index].is_file && columns[index].random_crop > 0)
      dataset = with_centre_crop(dataset, index, columns[index].random_crop);
  }
  return dataset;
}

std::string form_text(const std::string& name, bool is_label, bool is_text, DType dtype, const Dims& dims) {
  return cat(is_label ? "the label '" : "'", name, "' of ", is_text ? "text" : cat(dtype, ' ', dims));
}

class MappedSource final : public CellSource {
 public:
  MappedSource(SourcePtr inner, data::RowFunction function)
      : inner_(std::move(inner)), function_(std::move(function)) {
    if (!function_) reject("found an empty function for the rows of a data set");
    const ScopedSetting outside_training(read_draws, ReadDraws());
    const Row given = given_rows(std::vector<std::int64_t>{0}).front();
    const Row made = mapped(given, 0);
    if (made.values().empty()) reject(place_of(0), ": the function gives a row without columns");
    for (const Row::Value& value : made.values()) add_column(value, given);
  }

  std::int64_t rows() const override { return inner_->rows(); }
  const std::vector<Column>& columns() const override { return columns_; }
  Rows blocks() const override { return inner_->blocks(); }
  Notes notes() const override { return reading_notes(*inner_); }
  const ColumnProfile* profile(int /*column*/) const override { return nullptr; }
  void cells(int column, Rows rows, Cells& out) const override { read_cells(*this, column, rows, out); }

  std::string origin(int column) const override {
    const std::optional<int> original = originals_.at(column);
    return original ? cat(inner_->origin(*original), " after map()") : Source::origin(column);
  }
  std::string locate(int column, std::int64_t row) const override {
    const std::optional<int> original = originals_.at(column);
    return original ? cat(inner_->locate(*original, row), " after map()") : Source::locate(column, row);
  }
  std::string text(int column, std::int64_t row) const override {
    require_text(*this, column);
    const ScopedSetting below(read_draws, inner_draws());
    return inner_->text(originals_[column].value(), row);
  }

  void read(int column, Rows rows, Array& out) const override {
    check_read(*this, column, rows, out);
    const BatchScope scope;
    BatchScope::Results& results = BatchScope::results();
    BatchScope::Key key(this, read_draws, {rows.begin(), rows.end()});
    auto found = results.find(key);
    if (found == results.end()) found = results.emplace(std::move(key), mapped_columns(rows)).first;
    std::ranges::copy(found->second[column].bytes(), out.bytes().begin());
    require_finite(*this, column, rows, out);
  }

 private:
  static ReadDraws inner_draws() {
    ReadDraws draws = read_draws;
    draws.function = threefry(draws.function, stream_key("map"));
    return draws;
  }

  std::string place_of(std::int64_t row) const {
    return inner_->columns().empty() ? cat("row ", row) : inner_->locate(0, row);
  }

  /// The function may give values another meaning, so a column keeps neither its pixel range nor its file.
  void add_column(const Row::Value& value, const Row& given) {
    if (!value.is_text && value.array.size() == 0)
      reject(place_of(0), ": the function gives '", value.name, "' no values");
    const auto original = std::ranges::find_if(given.values(), [&](const Row::Value& other) {
      return other.name == value.name && other.is_label == value.is_label;
    });
    Column& column = columns_.emplace_back(Column{.name = value.name, .is_label = value.is_label});
    std::optional<int>& place = originals_.emplace_back();
    if (original != given.values().end()) place = original - given.values().begin();
    if (value.is_text) {
      if (!place || !original->is_text)
        reject(place_of(0), ": the function adds the text '", value.name, "', but it can make only arrays");
      column.is_text = true;
      return;
    }
    column.dtype = value.array.dtype();
    column.dims = value.array.dims();
    if (!place) return;
    const Column& before = inner_->columns()[*place];
    column.was_image = before.pixels || before.was_image;
    if (column.dims == before.dims) column.random_crop = before.random_crop;
    if (original->array == value.array) column.classes = before.classes;
  }

  std::vector<Row> given_rows(Rows rows) const {
    const ScopedSetting below(read_draws, inner_draws());
    const BatchScope scope;
    std::vector<std::vector<Row::Value>> values(rows.size());
    for (int index = 0; index < std::ssize(inner_->columns()); ++index) {
      const Column& column = inner_->columns()[index];
      Array all = array_for(column, column.is_text ? 0 : std::ssize(rows));
      if (!column.is_text) inner_->read(index, rows, all);
      for (std::size_t at = 0; at < rows.size(); ++at) {
        Row::Value& value = values[at].emplace_back(
            Row::Value{.name = column.name, .is_label = column.is_label, .is_text = column.is_text});
        if (column.is_text) {
          value.text = inner_->text(index, rows[at]);
          continue;
        }
        value.array = Array(column.dtype, column.dims);
        const std::span<std::byte> bytes = value.array.bytes();
        std::ranges::copy(all.bytes().subspan(at * bytes.size(), bytes.size()), bytes.begin());
      }
    }
    std::vector<Row> given;
    given.reserve(rows.size());
    for (std::vector<Row::Value>& row : values) given.emplace_back(std::move(row));
    return given;
  }

  Row mapped(Row row, std::int64_t index) const {
    data::RowContext context(index);
    try {
      function_(row, context);
    } catch (const InputError& error) {
      reject(place_of(index), ": ", error.what());
    } catch (const std::exception& error) {
      fail(place_of(index), ": the function has thrown: ", error.what());
    }
    return row;
  }

  /// The row's value for a column, which must be like that of the first row.
  const Row::Value& value_for(const Column& column, const Row& row, std::int64_t index) const {
    const auto value = std::ranges::find_if(row.values(), [&](const Row::Value& other) {
      return other.name == column.name && other.is_label == column.is_label;
    });
    if (value != row.values().end() && row.values().size() == columns_.size() &&
        value->is_text == column.is_text &&
        (column.is_text || (value->array.dtype() == column.dtype && value->array.dims() == column.dims)))
      return *value;
    std::vector<std::string> found, expected;
    found.reserve(row.values().size());
    for (const Row::Value& own : row.values())
      found.push_back(form_text(own.name, own.is_label, own.is_text, own.array.dtype(), own.array.dims()));
    expected.reserve(columns_.size());
    for (const Column& own : columns_)
      expected.push_back(form_text(own.name, own.is_label, own.is_text, own.dtype, own.dims));
    reject(place_of(index), ": the function gives ", found.empty() ? "no columns" : join(found),
           read_draws.training ? " in training" : "", ", expected ", join(expected), " as for the first row",
           read_draws.training ? " outside training" : "");
  }

  /// For each column that keeps its class names, its value in a row that has not been mapped yet.
  std::vector<Array> class_numbers(const Row& given) const {
    std::vector<Array> numbers(columns_.size());
    for (std::size_t column = 0; column < columns_.size(); ++column) {
      if (!columns_[column].classes.empty()) numbers[column] = given.values()[*originals_[column]].array;
    }
    return numbers;
  }

  std::vector<Array> mapped_columns(Rows rows) const {
    std::vector<Array> arrays;
    arrays.reserve(columns_.size());
    for (const Column& column : columns_) arrays.push_back(array_for(column, std::ssize(rows)));
    std::vector<Row> given = given_rows(rows);
    for (std::size_t at = 0; at < rows.size(); ++at) {
      const std::vector<Array> classes = class_numbers(given[at]);
      const Row made = mapped(std::move(given[at]), rows[at]);
      for (std::size_t column = 0; column < columns_.size(); ++column) {
        const Array& value = value_for(columns_[column], made, rows[at]).array;
        if (!columns_[column].classes.empty() && value != classes[column]) {
          reject(
              place_of(rows[at]), ": the function changes the class in '", columns_[column].name,
              "', whose names would then be wrong; erase that column, and give the new classes another name");
        }
        const std::span<const std::byte> bytes = value.bytes();
        std::ranges::copy(bytes, arrays[column].bytes().subspan(at * bytes.size()).begin());
      }
    }
    return arrays;
  }

  SourcePtr inner_;
  data::RowFunction function_;
  std::vector<Column> columns_;
  std::vector<std::optional<int>> originals_;  ///< each column's namesake in the inner source
};

}  // namespace
}  // namespace lockstep::detail::inline libdata

namespace lockstep::data {

Dataset Dataset::map(RowFunction function) const {
  const detail::SourcePtr inner = detail::with_crops_centred(*this).source();
  return detail::with_batching_of(*this, std::make_shared<detail::MappedSource>(inner, std::move(function)));
}

Dataset from_function(std::int64_t rows, RowFunction function) {
  return detail::empty_rows(rows).map(std::move(function));
}

}  // namespace lockstep::data
