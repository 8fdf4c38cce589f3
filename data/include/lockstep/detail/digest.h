// Checksums of all the values of a source. They depend on the values alone, and not on how a table was saved.
// Model directories store them, so they are part of the formats.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "lockstep/dataset.h"

namespace lockstep::detail::inline libdata {

struct Digest {
  std::vector<std::uint64_t> columns;  ///< for each column, of its values in the order of the rows
  std::vector<std::uint64_t> rows;     ///< for each row, of its key columns; empty if there are none
  /// The same of each of a few parts of the key columns. An edit of one column changes only one part.
  std::vector<std::vector<std::uint64_t>> parts;
  /// With `parts`: for each row, of the columns that are lasting. A picture counts by its name.
  std::vector<std::uint64_t> stable;
  /// For each column, whether its first values follow no simple pattern, as constant, sorted or cyclic ones
  /// do.
  std::vector<bool> irregular;

  /// Of the whole source, whatever the order of its columns.
  std::uint64_t total = 0;
};

/// Whether a column outlasts rounding a table or saving pictures again: text, whole numbers and names do.
bool is_stable_column(const data::Source& source, int column);

/// Reads every row once. A picture counts by the bytes of its file, and is not decoded.
Digest digest_of(const data::Source& source, std::span<const int> key_columns = {}, bool with_parts = false);

}  // namespace lockstep::detail::inline libdata
