#include "lockstep/detail/digest.h"

#include <xxhash.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "lockstep/detail/files.h"
#include "lockstep/detail/sources.h"

namespace lockstep::detail {
namespace {

/// From here on a double cannot tell neighbouring integers apart.
constexpr double kLargestExactInteger = 0x1p53;

template <class Item>
std::uint64_t hash_of(std::span<const Item> items, std::uint64_t seed = 0) {
  return XXH3_64bits_withSeed(items.data(), items.size_bytes(), seed);
}

std::uint64_t hash_of(std::string_view text) { return hash_of(std::span(text)); }

std::uint64_t combined(std::uint64_t so_far, std::uint64_t next) {
  const std::array pair = {so_far, next};
  return hash_of(std::span<const std::uint64_t>(pair));
}

/// A fraction counts as float32, since a spreadsheet that saves a table again changes its last digits.
std::uint64_t hash_of(const Cell& cell) {
  if (!cell.is_number() || std::abs(cell.number) >= kLargestExactInteger) return hash_of(cell.text);
  const double value = cell.number == std::trunc(cell.number) ? cell.number : static_cast<float>(cell.number);
  return hash_of(std::span(&value, 1), 1);
}

void hash_files(const Source& source, int column, Rows rows, std::span<std::uint64_t> out) {
  std::string previous;
  for (std::size_t at = 0; at < rows.size(); ++at) {
    std::string file = source.locate(column, rows[at]);
    out[at] = at > 0 && file == previous ? out[at - 1] : hash_of(read_file(file));
    previous = std::move(file);
  }
}

void hash_arrays(const Source& source, int column, Rows rows, std::span<std::uint64_t> out) {
  Array values = array_for(source.columns()[column], std::ssize(rows));
  source.read(column, rows, values);
  const std::span<const std::byte> bytes = values.bytes();
  const std::size_t row_bytes = bytes.size() / rows.size();
  for (std::size_t at = 0; at < rows.size(); ++at)
    out[at] = hash_of(bytes.subspan(at * row_bytes, row_bytes));
}

void hash_values(const Source& source, int column, Rows rows, std::span<std::uint64_t> out) {
  const Column& described = source.columns()[column];
  if (described.is_file) {
    hash_files(source, column, rows, out);
  } else if (described.has_names) {
    std::ranges::transform(rows, out.begin(),
                           [&](std::int64_t row) { return hash_of(source.text(column, row)); });
  } else if (described.is_text || column_profile(source, column) != nullptr) {
    Cells cells;
    read_cells(source, column, rows, cells);
    std::ranges::transform(cells.values, out.begin(), [](const Cell& cell) { return hash_of(cell); });
  } else {
    hash_arrays(source, column, rows, out);
  }
}

}  // namespace

Digest digest_of(const Source& source, std::span<const int> key_columns) {
  const std::vector<Column>& columns = source.columns();
  Digest digest{.columns = std::vector<std::uint64_t>(columns.size()),
                .rows = std::vector<std::uint64_t>(key_columns.empty() ? 0 : source.rows())};
  // Each column's name goes into its terms, so that sums over columns need no order.
  std::vector<std::uint64_t> names;
  for (const Column& column : columns) names.push_back(hash_of(name_key(column.name)));
  std::vector<bool> is_key(columns.size());
  for (const int column : key_columns) is_key[column] = true;

  std::vector<std::uint64_t> hashes;
  scan_rows(source, [&](Rows rows) {
    hashes.resize(rows.size());
    for (int column = 0; column < std::ssize(columns); ++column) {
      hash_values(source, column, rows, hashes);
      for (std::size_t at = 0; at < rows.size(); ++at) {
        digest.columns[column] = combined(digest.columns[column], hashes[at]);
        if (is_key[column]) digest.rows[rows[at]] += combined(names[column], hashes[at]);
      }
    }
  });
  for (std::size_t column = 0; column < columns.size(); ++column)
    digest.total += combined(names[column], digest.columns[column]);
  return digest;
}

}  // namespace lockstep::detail
