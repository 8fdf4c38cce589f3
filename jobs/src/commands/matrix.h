#pragma once

#include <string>
#include <vector>

#include "lockstep/dataset.h"

namespace lockstep::detail::inline libjobs {

/// A table of numbers as the one feature `input`, of [rows, columns]. If it has more columns than that takes,
/// the `kept` ones and a data frame's index are left out. The `kept` ones also follow the feature, as labels.
Dataset as_matrix(const Dataset& table, const data::Column& input, const std::vector<std::string>& kept);

}  // namespace lockstep::detail::inline libjobs
