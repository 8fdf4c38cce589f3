// The parts from which readers and transforms build their sources.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "lockstep/dataset.h"
#include "lockstep/detail/cells.h"
#include "lockstep/detail/view.h"

namespace lockstep::detail::inline libdata {

using data::Column;
using data::Source;
using SourcePtr = std::shared_ptr<const Source>;

/// The description of a column. Fails on an index that the source does not have.
const Column& column_of(const Source& source, int column);
/// As column_of(), but rejects a text column.
const Column& numeric_column(const Source& source, int column);
void require_text(const Source& source, int column);

/// Returns Source::blocks(), after checking that they rise from 0 and lie within the rows.
Rows checked_blocks(const Source& source);

/// Zeros in the shape that Source::read() fills.
Array array_for(const Column& column, std::int64_t rows);
Array read_rows(const Source& source, int column, Rows rows);
/// Fails unless `rows` exist and `out` is as Source::read() requires, so that a reader may trust both.
void check_read(const Source& source, int column, Rows rows, const Array& out);
/// Where the element at `index` of what was read from `rows` comes from, for messages.
std::string locate_element(const Source& source, int column, Rows rows, std::int64_t index);
/// One element, in the shortest form that reads back as the same value.
std::string element_text(const View& values, std::int64_t index);
/// Rejects the first NaN or infinity among the `values` that were read from `rows`.
void require_finite(const Source& source, int column, Rows rows, const Array& values);

/// `source`, with the shuffling and batch size of `model`.
Dataset with_batching_of(const Dataset& model, SourcePtr source);
/// The same values, with other descriptions of their columns.
Dataset with_descriptions(const Dataset& dataset, std::vector<Column> columns);

/// One numeric column, from an array of shape `dims` in a file or in memory.
class ColumnSource : public Source {
 public:
  /// Rejects an array without rows, or with nothing in them.
  ColumnSource(std::string origin, DType dtype, const Dims& dims,
               std::optional<data::PixelRange> pixels = {});

  std::int64_t rows() const final { return rows_; }
  const std::vector<Column>& columns() const final { return columns_; }
  std::string origin(int /*column*/) const final { return origin_; }
  void read(int column, Rows rows, Array& out) const final;

 private:
  virtual void fill(Rows rows, Array& out) const = 0;

  std::string origin_;
  std::int64_t rows_ = 0;
  std::vector<Column> columns_;
};

class ArraySource : public ColumnSource {
 public:
  ArraySource(std::string origin, Array array);

 protected:
  void copy_rows(Rows rows, Array& out) const;

 private:
  void fill(Rows rows, Array& out) const override { copy_rows(rows, out); }
  Array array_;
};

/// An array from a file, where a NaN or an infinity is a fault.
class FiniteArraySource final : public ArraySource {
 public:
  using ArraySource::ArraySource;

 private:
  void fill(Rows rows, Array& out) const override {
    copy_rows(rows, out);
    require_finite(*this, 0, rows, out);
  }
};

/// Forwards every call to another source. Subclasses override what they change.
class SourceAdapter : public CellSource {
 public:
  explicit SourceAdapter(SourcePtr inner) : inner_(std::move(inner)), columns_(inner_->columns()) {}
  SourceAdapter(SourcePtr inner, std::vector<Column> columns)
      : inner_(std::move(inner)), columns_(std::move(columns)) {}

  std::int64_t rows() const override { return inner_->rows(); }
  const std::vector<Column>& columns() const override { return columns_; }
  void read(int column, Rows rows, Array& out) const override { inner_->read(column, rows, out); }
  std::string text(int column, std::int64_t row) const override { return inner_->text(column, row); }
  std::string origin(int column) const override { return inner_->origin(column); }
  std::string locate(int column, std::int64_t row) const override { return inner_->locate(column, row); }
  Rows blocks() const override { return inner_->blocks(); }
  const ColumnProfile* profile(int column) const override { return column_profile(*inner_, column); }
  void cells(int column, Rows rows, Cells& out) const override { read_cells(*inner_, column, rows, out); }
  Notes notes() const override { return reading_notes(*inner_); }

 protected:
  SourcePtr inner_;
  std::vector<Column> columns_;
};

/// Adds notes for the log to another source.
class NotedSource final : public SourceAdapter {
 public:
  NotedSource(SourcePtr inner, const Notes& added)
      : SourceAdapter(std::move(inner)), notes_(SourceAdapter::notes()) {
    notes_.insert(notes_.end(), added.begin(), added.end());
  }
  Notes notes() const override { return notes_; }

 private:
  Notes notes_;
};

/// A source of one column, and its role in a table.
struct Part {
  std::string name;
  SourcePtr source;
  bool is_label = false;
};

/// The table of these columns. Rejects repeated names and differing row counts.
SourcePtr join_columns(std::vector<Part> parts);

}  // namespace lockstep::detail::inline libdata
