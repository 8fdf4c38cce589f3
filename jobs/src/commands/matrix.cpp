#include "commands/matrix.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include "lockstep/detail/choosing.h"
#include "lockstep/detail/sources.h"
#include "lockstep/detail/text.h"

namespace lockstep::detail::inline libjobs {
namespace {

class MatrixSource final : public SourceAdapter {
 public:
  MatrixSource(SourcePtr table, const std::string& name, std::vector<int> elements,
               const std::vector<int>& kept)
      : SourceAdapter(std::move(table), {{.name = name, .dims = {std::ssize(elements)}}}),
        elements_(std::move(elements)),
        places_{elements_.front()} {
    for (const int column : kept) {
      places_.push_back(column);
      columns_.push_back({.name = inner_->columns()[column].name, .is_label = true, .is_text = true});
    }
  }

  void read(int column, Rows rows, Array& out) const override {
    check_read(*this, column, rows, out);
    Array values(DType::float32, {std::ssize(rows)});
    const std::span<float> matrix = out.values<float>();
    for (std::size_t element = 0; element < elements_.size(); ++element) {
      inner_->read(elements_[element], rows, values);
      for (std::size_t at = element; const float value : values.values<float>())
        matrix[std::exchange(at, at + elements_.size())] = value;
    }
  }
  std::string text(int column, std::int64_t row) const override {
    return inner_->text(places_.at(column), row);
  }
  std::string locate(int column, std::int64_t row) const override {
    return inner_->locate(places_.at(column), row);
  }
  const ColumnProfile* profile(int column) const override {
    return column == 0 ? nullptr : column_profile(*inner_, places_.at(column));
  }
  void cells(int column, Rows rows, Cells& out) const override {
    read_cells(*inner_, places_.at(column), rows, out);
  }

 private:
  std::vector<int> elements_;
  std::vector<int> places_;  ///< in the table, of each column
};

}  // namespace

Dataset as_matrix(const Dataset& table, const data::Column& input, const std::vector<std::string>& kept) {
  const Source& source = *table.source();
  std::vector<int> elements(source.columns().size()), copied(kept.size());
  std::iota(elements.begin(), elements.end(), 0);
  std::ranges::transform(kept, copied.begin(), [&](const std::string& name) {
    return located("--keep", [&] { return column_named(source, name); });
  });
  const std::int64_t wanted = input.dims.front();
  const std::vector<int> index = index_columns(source);
  const auto is_spare = [&](int column) {
    return std::ranges::count(copied, column) + std::ranges::count(index, column) > 0;
  };
  // A spare column that holds numbers under a name may also be an element.
  std::erase_if(elements, [&](int column) {
    return is_spare(column) && (source.columns()[column].is_text || column_profile(source, column)->unnamed);
  });
  if (std::ssize(elements) > wanted) std::erase_if(elements, is_spare);
  if (elements.empty() || (wanted >= 0 && std::ssize(elements) != wanted))
    reject(source.origin(0), ": found ", counted(std::ssize(elements), "column"),
           elements.size() < source.columns().size() ? " beside ids" : "", ", but the model's '", input.name,
           "' takes ", wanted >= 0 ? cat(wanted) : "some");
  for (const int column : elements) {
    if (source.columns()[column].is_text)
      reject(source.origin(0), ": found text in '", source.columns()[column].name,
             "', but the model takes numbers");
  }
  return Dataset(std::make_shared<MatrixSource>(table.source(), input.name, std::move(elements), copied));
}

}  // namespace lockstep::detail::inline libjobs
