#pragma once

#include "lockstep/detail/table.h"

namespace lockstep::detail::inline libtables {

/// Counts the cells of a lenient column that cannot be read.
struct UnparsedCells {
  std::int64_t present = 0, count = 0, with_digits = 0;

  void add(std::string_view text) {
    ++count;
    if (has_digit(text)) ++with_digits;
  }

  void store(ColumnEncoding& encoding) const {
    if (present > 0) encoding.unknown_share = static_cast<double>(count) / static_cast<double>(present);
    encoding.has_stray_digits = with_digits > 0;
  }
};

}  // namespace lockstep::detail::inline libtables
