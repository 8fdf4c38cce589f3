// What a function of Dataset::map() or data::from_function() works with.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "lockstep/array.h"

namespace lockstep::data {

/// One row of a data set. Its arrays have no batch axis.
class Row {
 public:
  struct Value {
    std::string name;
    Array array = {};
    bool is_label = false;
    bool is_text = false;
    std::string text = {};
  };

  Row() = default;
  explicit Row(std::vector<Value> values) : values_(std::move(values)) {}

  /// The feature of that name, or else the label. The reference is valid until a column is added or erased.
  Array& operator[](std::string_view name);
  /// The label of that name, for a row in which a feature has the name too.
  Array& label(std::string_view name);
  /// A column of text. A function may read or erase it, but cannot change it.
  const std::string& text(std::string_view name) const;

  /// Replaces the feature of that name, or else the label, or else adds a feature.
  void set(std::string name, Array array);
  /// Replaces the label of that name, or else adds one.
  void set_label(std::string name, Array array);
  void erase(std::string_view name);

  const std::vector<Value>& values() const { return values_; }

 private:
  std::vector<Value> values_;
};

/// Says which row is being made, and draws its random numbers. They depend on the run's seed, the epoch and
/// the row, so they are the same on any number of ranks and after a resume. Outside training the seed and
/// the epoch are 0, so every evaluation sees the same rows.
class RowContext {
 public:
  /// For Source::read(), on the thread that called it. Every column of a row gets the same random numbers.
  explicit RowContext(std::int64_t row);

  std::int64_t row() const { return row_; }
  std::int64_t epoch() const { return epoch_; }
  /// False in evaluation, in prediction, and in the checks of the data before the first step.
  bool training() const { return training_; }
  /// 64 random bits of this row and epoch, to seed a generator of your own.
  std::uint64_t seed() const { return seed_; }

  /// The next random integer from 0 to `bound` - 1.
  std::int64_t integer(std::int64_t bound);
  /// The next random number in [0, 1).
  double uniform();
  /// The next random number of the standard normal distribution.
  double normal();

 private:
  std::int64_t row_, epoch_;
  bool training_;
  std::uint64_t seed_, draws_ = 0;
};

/// Changes a row in place. It must depend only on its arguments, and several threads may call it at once.
using RowFunction = std::function<void(Row& row, RowContext& context)>;

}  // namespace lockstep::data
