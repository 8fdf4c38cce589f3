#include "lockstep/detail/sources.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "lockstep/detail/text.h"

namespace lockstep::detail::inline libdata {
namespace {

/// Has no early exit, so that it is vectorised.
template <class Real>
bool all_finite(std::span<const Real> values) {
  int faults = 0;
  for (const Real value : values) faults |= !(std::abs(value) <= std::numeric_limits<Real>::max());
  return faults == 0;
}

class JoinedSource final : public Source {
 public:
  explicit JoinedSource(std::vector<Part> parts) : parts_(std::move(parts)) {
    if (parts_.empty()) reject("a dataset needs at least one column");
    for (const auto& [name, source, is_label] : parts_) {
      if (source->rows() != rows()) {
        reject(source->origin(0), ": found ", counted(source->rows(), "row"), ", expected ", rows(),
               " as in ", origin(0));
      }
      // A feature and a label may share a name, as an autoencoder's input and output do.
      for (const Column& other : columns_) {
        if (other.name == name && other.is_label == is_label) reject("two columns are named '", name, "'");
      }
      Column& column = columns_.emplace_back(source->columns().front());
      column.name = name;
      column.is_label = is_label;
    }
  }

  std::int64_t rows() const override { return part(0).rows(); }
  const std::vector<Column>& columns() const override { return columns_; }
  void read(int column, Rows rows, Array& out) const override { part(column).read(0, rows, out); }
  std::string text(int column, std::int64_t row) const override { return part(column).text(0, row); }
  std::string origin(int column) const override { return part(column).origin(0); }
  std::string locate(int column, std::int64_t row) const override { return part(column).locate(0, row); }

 private:
  const Source& part(int column) const { return *parts_.at(column).source; }

  std::vector<Part> parts_;
  std::vector<Column> columns_;
};

}  // namespace

const Column& column_of(const Source& source, int column) {
  const std::int64_t count = std::ssize(source.columns());
  if (column < 0 || column >= count)
    fail("a dataset of ", counted(count, "column"), " has no column ", column);
  return source.columns()[column];
}

const Column& numeric_column(const Source& source, int column) {
  const Column& found = column_of(source, column);
  if (found.is_text) reject(source.origin(column), ": found text in '", found.name, "', expected numbers");
  return found;
}

void require_text(const Source& source, int column) {
  const Column& found = column_of(source, column);
  if (!found.is_text) reject(source.origin(column), ": found ", found.dtype, " values, expected text");
}

Rows checked_blocks(const Source& source) {
  const Rows starts = source.blocks();
  if (starts.empty()) return starts;
  const bool rising = std::ranges::adjacent_find(starts, std::greater_equal()) == starts.end();
  if (starts.front() != 0 || !rising || starts.back() >= source.rows()) {
    fail("the blocks of a source must start at rising rows, from 0 to below ", source.rows());
  }
  return starts;
}

Array array_for(const Column& column, std::int64_t rows) {
  Dims dims = {rows};
  for (const std::int64_t dim : column.dims) dims.push_back(dim);
  return {column.dtype, std::move(dims)};
}

Array read_rows(const Source& source, int column, Rows rows) {
  Array values = array_for(numeric_column(source, column), std::ssize(rows));
  source.read(column, rows, values);
  return values;
}

void check_read(const Source& source, int column, Rows rows, const Array& out) {
  const Column& wanted = numeric_column(source, column);
  const std::span dims(out.dims());
  if (out.dtype() != wanted.dtype || dims.empty() || dims.front() != std::ssize(rows) ||
      !std::ranges::equal(dims.subspan(1), wanted.dims)) {
    fail(source.origin(column), ": cannot read ", counted(std::ssize(rows), "row"), " of ", wanted.dtype, ' ',
         wanted.dims, " into ", out.dtype(), ' ', out.dims());
  }
  const std::int64_t count = source.rows();
  for (const std::int64_t row : rows) {
    if (row < 0 || row >= count) fail(source.origin(column), ": there is no row ", row, " among ", count);
  }
}

std::string locate_element(const Source& source, int column, Rows rows, std::int64_t index) {
  const std::int64_t width = element_count(column_of(source, column).dims);
  const std::string place = source.locate(column, rows[index / width]);
  return width == 1 ? place : cat(place, ", element ", index % width);
}

std::string element_text(const View& values, std::int64_t index) {
  return with_type(values.dtype, [&]<class T>(T) { return cat(+values.as<T>()[index]); });
}

void require_finite(const Source& source, int column, Rows rows, const Array& values) {
  if (!is_floating(values.dtype())) return;
  const bool single = values.dtype() == DType::float32;
  if (single ? all_finite(values.values<float>()) : all_finite(values.values<double>())) return;
  std::int64_t index = 0;
  while (std::isfinite(values.at(index))) ++index;
  reject(locate_element(source, column, rows, index), ": found ", values.at(index),
         ", expected a finite number");
}

Dataset with_batching_of(const Dataset& model, SourcePtr source) {
  Dataset dataset(std::move(source));
  if (model.shuffled()) dataset = dataset.shuffle();
  return model.batch_size() == 0 ? dataset : dataset.batch(model.batch_size());
}

Dataset with_descriptions(const Dataset& dataset, std::vector<Column> columns) {
  return with_batching_of(dataset, std::make_shared<SourceAdapter>(dataset.source(), std::move(columns)));
}

ColumnSource::ColumnSource(std::string origin, DType dtype, const Dims& dims,
                           std::optional<data::PixelRange> pixels)
    : origin_(std::move(origin)) {
  if (dims.empty()) reject(origin_, ": found a scalar, expected an array of rows");
  if (dims.front() == 0) reject(origin_, ": found no rows (shape ", dims, "), expected at least one");
  if (element_count(dims) == 0) reject(origin_, ": found empty rows (shape ", dims, "), expected values");
  rows_ = dims.front();
  columns_.push_back(
      {.name = origin_, .dtype = dtype, .dims = {dims.begin() + 1, dims.end()}, .pixels = pixels});
}

void ColumnSource::read(int column, Rows rows, Array& out) const {
  check_read(*this, column, rows, out);
  fill(rows, out);
}

ArraySource::ArraySource(std::string origin, Array array)
    : ColumnSource(std::move(origin), array.dtype(), array.dims()), array_(std::move(array)) {}

void ArraySource::copy_rows(Rows rows, Array& out) const {
  const std::size_t width = array_.bytes().size() / this->rows();
  std::byte* to = out.bytes().data();
  for (const std::int64_t row : rows) to = std::copy_n(&array_.bytes()[row * width], width, to);
}

SourcePtr join_columns(std::vector<Part> parts) { return std::make_shared<JoinedSource>(std::move(parts)); }

}  // namespace lockstep::detail::inline libdata
