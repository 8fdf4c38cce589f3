// Which of a data set's labels is which of a model's.
#pragma once

#include <string>
#include <vector>

#include "lockstep/dataset.h"

namespace lockstep::detail::inline libdata {

/// The columns that are labels: for a table in the order of its `labels` option, and else in their own.
std::vector<int> label_columns(const data::Source& source);

/// The column for each of a model's labels; none for data without labels. Labels go by name. Arrays that have
/// none of the names go in order, and so does a single label.
std::vector<int> match_labels(const data::Source& source, const std::vector<std::string>& names);

/// Reorders the label columns to match `names`.
Dataset with_label_order(const Dataset& dataset, const std::vector<std::string>& names);

/// The names "0", "1", ... for `count` classes.
std::vector<std::string> numbered_categories(std::int64_t count);
/// Whether `classes` are "0", "1", ... out of order, as the folders 0 to 11 are when sorted bytewise.
bool are_reordered_numbers(const std::vector<std::string>& classes);

}  // namespace lockstep::detail::inline libdata
