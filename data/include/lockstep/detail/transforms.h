// Dataset transforms. Each keeps the shuffling and batch size, and its messages name the original rows.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "lockstep/dataset.h"

namespace lockstep::detail::inline libdata {

/// Converts a column as it is read, and rejects a value that `dtype` cannot hold. Real types may round.
Dataset with_dtype(const Dataset& dataset, int column, DType dtype);

/// Gives the rows of a column another shape of the same size.
Dataset with_dims(const Dataset& dataset, int column, const Dims& dims);

/// Some columns of a dataset, as features under new names.
Dataset chosen_features(const Dataset& dataset, const std::vector<int>& columns,
                        const std::vector<std::string>& names);

/// Reorders the columns. `order` lists each column at most once.
Dataset with_column_order(const Dataset& dataset, const std::vector<int>& order);

/// Numbers a column of named classes as `classes` lists them. Rejects a row of any other class.
Dataset with_classes(const Dataset& dataset, int column, const std::vector<std::string>& classes);

/// The same for named classes and for numbers. A number is the class of that name if any class is named by a
/// number, and otherwise a place in `classes`.
Dataset with_class_numbers(const Dataset& dataset, int column, const std::vector<std::string>& classes);

/// Makes a column with Column::has_names a text column of those names.
Dataset with_names(const Dataset& dataset, int column);

/// Joins datasets of one column each, under new names. Shuffling and batch size are those of the first.
Dataset zip_columns(const std::vector<Dataset>& datasets, const std::vector<std::string>& names);

/// Each row `count` times in succession.
Dataset with_repeats(const Dataset& dataset, std::int64_t count);

/// Rows without columns, for a model that takes no input.
Dataset empty_rows(std::int64_t count);

/// The largest value of a column plus one. Rejects a value that is fractional, negative, or, unless `limit`
/// is 0, not below `limit`.
std::int64_t class_count(const data::Source& source, int column, std::int64_t limit = 0);

/// The name of each class of a column of class numbers. A class without one is called by its number.
std::vector<std::string> class_names(const data::Source& source, int column, std::int64_t limit);

/// Rejects a value outside [0, 1] among the first `rows` rows. `what` names such a value, as "a pixel".
void require_unit_interval(const data::Source& source, int column, std::int64_t rows, std::string_view what);

}  // namespace lockstep::detail::inline libdata
