#pragma once

#include <string>
#include <vector>

namespace lockstep::detail::inline libbase {

using TableRow = std::vector<std::string>;

/// The rows, with their columns aligned.
std::string text_table(const std::vector<TableRow>& rows);

}  // namespace lockstep::detail::inline libbase
