// The percent and currency signs of a table's numbers. A model must meet those that it was trained on.
#pragma once

#include <map>
#include <optional>
#include <string>

#include "lockstep/dataset.h"

namespace lockstep::detail::inline libtables {

/// The SignExample::sign of each column that has one, by the column's name.
using ColumnSigns = std::map<std::string, std::string>;

ColumnSigns signs_of(const data::Source& source);

/// The data as a model reads it whose training data had the signs `trained`. Reading a column is rejected if
/// it mixes signs, or if they conflict with the model's: 12% with 12, or $5 with €5. A model that stores no
/// signs was trained with 12% as 12, and gets that.
Dataset with_signs(const Dataset& dataset, const std::optional<ColumnSigns>& trained);

}  // namespace lockstep::detail::inline libtables
