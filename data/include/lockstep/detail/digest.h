// Checksums of all the values of a source. They depend on the values alone, and not on how a table was saved.
// Model directories store them, so they are part of the formats.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "lockstep/dataset.h"

namespace lockstep::detail::inline libdata {

struct Digest {
  std::vector<std::uint64_t> columns;  ///< a checksum of each column, in row order
  std::vector<std::uint64_t> rows;     ///< a checksum of each row's key columns; empty without key columns
  /// Row checksums for each of a few groups of key columns. Editing one column changes only one part.
  std::vector<std::vector<std::uint64_t>> parts;
  /// Row checksums of the is_stable_column() columns, set with `parts`. An image counts by its file name.
  std::vector<std::uint64_t> stable;
  /// For each column, true unless its first values are constant, sorted or cyclic.
  std::vector<bool> irregular;

  /// The checksum of the whole source. It does not depend on the order of the columns.
  std::uint64_t total = 0;
};

/// Whether a column survives rounding or re-encoding of images, as text, integers and file names do.
bool is_stable_column(const data::Source& source, int column);

/// Reads every row once. An image counts by the bytes of its file, and is not decoded.
Digest digest_of(const data::Source& source, std::span<const int> key_columns = {}, bool with_parts = false);

}  // namespace lockstep::detail::inline libdata
