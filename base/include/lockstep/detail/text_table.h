#pragma once

#include <string>
#include <vector>

namespace lockstep::detail::inline libbase {

using TableRow = std::vector<std::string>;

/// Formats the rows as text with aligned columns.
std::string text_table(const std::vector<TableRow>& rows);

}  // namespace lockstep::detail::inline libbase
