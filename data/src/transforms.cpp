#include "lockstep/detail/transforms.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <map>
#include <mutex>
#include <utility>

#include "lockstep/detail/label_columns.h"
#include "lockstep/detail/sources.h"
#include "lockstep/detail/text.h"
#include "lockstep/detail/view.h"
#include "lockstep/detail/written_numbers.h"

namespace lockstep::detail::inline libdata {
namespace {

/// Working memory that outlives a read, so that the next need not allocate. Each thread borrows its own.
class ArrayPool {
 public:
  explicit ArrayPool(Array fresh) : fresh_(std::move(fresh)) {}

  Array take() {
    const std::scoped_lock lock(mutex_);
    if (spare_.empty()) return fresh_;
    Array array = std::move(spare_.back());
    spare_.pop_back();
    return array;
  }

  void give_back(Array array) {
    const std::scoped_lock lock(mutex_);
    spare_.push_back(std::move(array));
  }

 private:
  const Array fresh_;
  std::mutex mutex_;
  std::vector<Array> spare_;
};

/// Whether `value` survives as a To: exactly as an integer, and without overflow as a real number.
template <class To, class From>
bool fits(From value) {
  if constexpr (std::is_floating_point_v<To>) {
    return !std::isinf(static_cast<To>(value)) || std::isinf(static_cast<double>(value));
  } else if constexpr (std::is_floating_point_v<From>) {
    using Limits = std::numeric_limits<To>;
    const double real = value;
    return real >= Limits::min() && real < std::ldexp(1.0, Limits::digits) && real == std::trunc(real);
  } else {
    return static_cast<std::int64_t>(static_cast<To>(value)) == static_cast<std::int64_t>(value);
  }
}

template <class T>
std::string range_text() {
  using Limits = std::numeric_limits<T>;
  return cat(Limits::is_integer ? "an integer" : "a number", " from ", +Limits::lowest(), " to ",
             +Limits::max(), " (", dtype_of<T>(), ')');
}

class ConvertedSource final : public SourceAdapter {
 public:
  ConvertedSource(SourcePtr inner, int column, DType dtype, Dims dims)
      : SourceAdapter(std::move(inner)), column_(column), pool_(array_for(columns_[column], 0)) {
    columns_[column].dtype = dtype;
    columns_[column].dims = std::move(dims);
  }

  void read(int column, Rows rows, Array& out) const override {
    if (column != column_) return inner_->read(column, rows, out);
    check_read(*this, column, rows, out);
    Array stored = pool_.take();
    stored.resize_rows(std::ssize(rows));
    inner_->read(column, rows, stored);
    with_type(stored.dtype(), [&]<class From>(From) {
      with_type(out.dtype(),
                [&]<class To>(To) { convert_rows<From>(rows, stored.values<From>(), out.values<To>()); });
    });
    pool_.give_back(std::move(stored));
  }

 private:
  template <class From, class To>
  void convert_rows(Rows rows, std::span<const From> from, std::span<To> to) const {
    const auto misfit = std::ranges::find_if_not(from, [](From value) { return fits<To>(value); });
    if (misfit != from.end()) {
      reject(locate_element(*this, column_, rows, misfit - from.begin()), ": found ", +*misfit, ", expected ",
             range_text<To>());
    }
    std::ranges::transform(from, to.begin(), [](From value) { return static_cast<To>(value); });
  }

  int column_;
  mutable ArrayPool pool_;
};

/// Some columns of a source, in any order.
class ChosenColumns : public SourceAdapter {
 public:
  ChosenColumns(SourcePtr inner, std::vector<int> chosen)
      : SourceAdapter(std::move(inner)), chosen_(std::move(chosen)) {
    columns_.clear();
    for (const int column : chosen_) columns_.push_back(column_of(*inner_, column));
  }

  void read(int column, Rows rows, Array& out) const override { inner_->read(chosen_.at(column), rows, out); }
  std::string text(int column, std::int64_t row) const override {
    return inner_->text(chosen_.at(column), row);
  }
  std::string origin(int column) const override { return inner_->origin(chosen_.at(column)); }
  std::string locate(int column, std::int64_t row) const override {
    return inner_->locate(chosen_.at(column), row);
  }
  const ColumnProfile* profile(int column) const override {
    return column_profile(*inner_, chosen_.at(column));
  }
  void cells(int column, Rows rows, Cells& out) const override {
    read_cells(*inner_, chosen_.at(column), rows, out);
  }

 private:
  std::vector<int> chosen_;
};

class ChosenFeatures final : public ChosenColumns {
 public:
  ChosenFeatures(SourcePtr inner, std::vector<int> chosen, const std::vector<std::string>& names)
      : ChosenColumns(std::move(inner), std::move(chosen)) {
    for (std::size_t index = 0; index < columns_.size(); ++index) {
      columns_[index].name = names.at(index);
      columns_[index].is_label = false;
    }
  }

  const ColumnProfile* profile(int /*column*/) const override { return nullptr; }
};

/// A value stands for the inner column's class of that number or, if it has none, for the class of that name.
class RenumberedSource final : public SourceAdapter {
 public:
  RenumberedSource(SourcePtr inner, int column, const std::vector<std::string>& classes)
      : SourceAdapter(std::move(inner)), column_(column) {
    const std::vector<std::string> given = std::exchange(columns_[column].classes, classes);
    std::map<std::string_view, float> places;
    for (const std::string& name : given) places.emplace(name, std::ssize(places));
    for (std::int32_t number = 0; number < std::ssize(classes); ++number) {
      const std::string& name = classes[number];
      if (places.contains(name)) numbers_.emplace(places[name], number);
      if (const double value = plain_number(name); given.empty() && !std::isnan(value))
        numbers_.emplace(as_stored(value), number);
    }
  }

  void read(int column, Rows rows, Array& out) const override {
    inner_->read(column, rows, out);
    if (column != column_) return;
    const std::vector<std::string>& given = inner_->columns()[column].classes;
    for (std::int64_t at = 0; at < out.size(); ++at) {
      const double value = out.at(at);
      const auto found = numbers_.find(value);
      if (found == numbers_.end()) {
        const std::string name = given.empty() ? cat(value) : given.at(static_cast<std::size_t>(value));
        reject(locate(column, rows[at * std::ssize(rows) / out.size()]), ": the model has no class '", name,
               "'; ", suggest(name, columns_[column].classes));
      }
      out.set(at, found->second);
    }
  }

 private:
  double as_stored(double value) const {
    return columns_[column_].dtype == DType::float32 ? static_cast<float>(value) : value;
  }

  int column_;
  std::map<double, std::int32_t> numbers_;
};

class RepeatedSource final : public Source {
 public:
  RepeatedSource(SourcePtr inner, std::int64_t count) : inner_(std::move(inner)), count_(count) {}

  std::int64_t rows() const override { return inner_->rows() * count_; }
  const std::vector<Column>& columns() const override { return inner_->columns(); }
  std::string text(int column, std::int64_t row) const override { return inner_->text(column, row / count_); }
  std::string origin(int column) const override { return inner_->origin(column); }
  std::string locate(int column, std::int64_t row) const override {
    return inner_->locate(column, row / count_);
  }
  void read(int column, Rows rows, Array& out) const override {
    std::vector<std::int64_t> originals(rows.size());
    std::ranges::transform(rows, originals.begin(), [&](std::int64_t row) { return row / count_; });
    inner_->read(column, originals, out);
  }

 private:
  SourcePtr inner_;
  std::int64_t count_;
};

class EmptySource final : public Source {
 public:
  explicit EmptySource(std::int64_t rows) : rows_(rows) {}

  std::int64_t rows() const override { return rows_; }
  const std::vector<Column>& columns() const override { return columns_; }
  void read(int column, Rows rows, Array& out) const override { check_read(*this, column, rows, out); }

 private:
  std::int64_t rows_;
  std::vector<Column> columns_;
};

/// Rejects the first value of the first `count` rows that `accepts` does not.
template <class Accepts>
void require_values(const Source& source, int column, std::int64_t count, std::string_view noun,
                    const std::string& expected, const Accepts& accepts) {
  scan_values(source, column, count, [&](Rows rows, const Array& values) {
    const View view = view_of(values);
    for (std::int64_t index = 0, size = view.size(); index < size; ++index) {
      if (accepts(view.get(index))) continue;
      reject(locate_element(source, column, rows, index), ": found ", noun, element_text(view, index),
             ", expected ", expected);
    }
  });
}

}  // namespace

Dataset with_dtype(const Dataset& dataset, int column, DType dtype) {
  const Column& stored = numeric_column(*dataset.source(), column);
  if (stored.dtype == dtype) return dataset;
  return with_batching_of(dataset,
                          std::make_shared<ConvertedSource>(dataset.source(), column, dtype, stored.dims));
}

Dataset with_dims(const Dataset& dataset, int column, const Dims& dims) {
  const Column& stored = numeric_column(*dataset.source(), column);
  if (element_count(stored.dims) != element_count(dims)) {
    reject(dataset.source()->origin(column), ": found rows of shape ", stored.dims, ", expected ", dims);
  }
  return with_batching_of(dataset,
                          std::make_shared<ConvertedSource>(dataset.source(), column, stored.dtype, dims));
}

Dataset chosen_features(const Dataset& dataset, const std::vector<int>& columns,
                        const std::vector<std::string>& names) {
  return with_batching_of(dataset, std::make_shared<ChosenFeatures>(dataset.source(), columns, names));
}

Dataset with_column_order(const Dataset& dataset, const std::vector<int>& order) {
  if (std::ranges::is_sorted(order) && order.size() == dataset.source()->columns().size()) return dataset;
  return with_batching_of(dataset, std::make_shared<ChosenColumns>(dataset.source(), order));
}

Dataset with_classes(const Dataset& dataset, int column, const std::vector<std::string>& classes) {
  if (numeric_column(*dataset.source(), column).classes == classes) return dataset;
  const auto renumbered = std::make_shared<RenumberedSource>(dataset.source(), column, classes);
  class_count(*renumbered, column);  // reads every row, so that an unknown class shows before a run
  return with_batching_of(dataset, renumbered);
}

Dataset with_class_numbers(const Dataset& dataset, int column, const std::vector<std::string>& classes) {
  const Column& given = dataset.source()->columns().at(column);
  const auto is_number = [](const std::string& name) { return !std::isnan(plain_number(name)); };
  const bool are_places =
      std::ranges::none_of(classes, is_number) || classes == numbered_categories(std::ssize(classes));
  const bool stays =
      classes.empty() || (given.classes.empty() && (are_places || element_count(given.dims) != 1));
  return stays ? dataset : with_classes(dataset, column, classes);
}

Dataset with_names(const Dataset& dataset, int column) {
  std::vector<Column> columns = dataset.source()->columns();
  columns.at(column).is_text = true;
  return with_descriptions(dataset, std::move(columns));
}

Dataset zip_columns(const std::vector<Dataset>& datasets, const std::vector<std::string>& names) {
  if (datasets.size() != names.size()) {
    reject("found ", counted(std::ssize(datasets), "input"), ", expected ", names.size(), ": ", join(names));
  }
  std::vector<Part> parts;
  for (std::size_t index = 0; index < names.size(); ++index) {
    const SourcePtr& source = datasets[index].source();
    const std::int64_t count = std::ssize(source->columns());
    if (count != 1) reject("found ", counted(count, "column"), " for '", names[index], "', expected 1");
    parts.push_back({names[index], source, source->columns().front().is_label});
  }
  SourcePtr joined = join_columns(std::move(parts));
  return with_batching_of(datasets.front(), std::move(joined));
}

Dataset with_repeats(const Dataset& dataset, std::int64_t count) {
  return with_batching_of(dataset, std::make_shared<RepeatedSource>(dataset.source(), count));
}

Dataset empty_rows(std::int64_t count) { return Dataset(std::make_shared<EmptySource>(count)); }

std::int64_t class_count(const Source& source, int column, std::int64_t limit) {
  const std::int64_t bound = limit > 0 ? limit : std::numeric_limits<std::int32_t>::max();
  double largest = 0;
  require_values(source, column, source.rows(), source.columns()[column].is_label ? "the label " : "the id ",
                 cat("an integer from 0 to ", bound - 1), [&](double label) {
                   largest = std::max(largest, label);
                   return label >= 0 && label < static_cast<double>(bound) && label == std::trunc(label);
                 });
  return static_cast<std::int64_t>(largest) + 1;
}

std::vector<std::string> class_names(const Source& source, int column, std::int64_t limit) {
  if (const Column& described = column_of(source, column); !described.classes.empty())
    return described.classes;
  std::vector<std::string> names = numbered_categories(class_count(source, column, limit));
  if (!source.columns()[column].has_names) return names;
  scan_values(source, column, source.rows(), [&](Rows rows, const Array& numbers) {
    for (std::size_t at = 0; at < rows.size(); ++at) names.at(numbers.at(at)) = source.text(column, rows[at]);
  });
  return names;
}

void require_unit_interval(const Source& source, int column, std::int64_t rows, std::string_view what) {
  require_values(source, column, std::min(rows, source.rows()), "", cat(what, " in [0, 1]"),
                 [](double value) { return value >= 0 && value <= 1; });
}

}  // namespace lockstep::detail::inline libdata
