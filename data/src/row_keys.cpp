// Which columns tell one row from another, and the checksums that a RowHistory keeps of them.

#include "row_keys.h"

#include <algorithm>
#include <numeric>
#include <optional>

#include "lockstep/detail/digest.h"
#include "lockstep/detail/holdout.h"
#include "lockstep/detail/sources.h"

namespace lockstep::detail {
namespace {

/// An index such as pandas writes, which changes in every row below an edit.
bool counts_rows(const Source& source, int column) {
  constexpr std::int64_t kCheckedRows = 64;
  const ColumnProfile* profile = column_profile(source, column);
  if (profile == nullptr) return false;
  if (profile->unnamed) return true;
  std::vector<std::int64_t> rows(std::min(source.rows(), kCheckedRows));
  std::iota(rows.begin(), rows.end(), 0);
  Cells cells;
  read_cells(source, column, rows, cells);
  const auto skips = [](const Cell& cell, const Cell& next) { return next.number != cell.number + 1; };
  return std::ranges::adjacent_find(cells.values, skips) == cells.values.end();
}

bool has_captions(const Source& source) {
  const std::optional<int> image = find_column(source, "image");
  return image && find_column(source, "caption") && source.columns()[*image].dims.size() >= 2;
}

/// A picture stays the same row when its class or its captions are corrected.
std::vector<int> own_key_columns(const Source& source) {
  if (has_captions(source)) return {column_named(source, "image")};
  std::vector<int> columns;
  for (int column = 0; column < std::ssize(source.columns()); ++column) {
    if (source.columns()[column].is_file) return {column};
    if (!counts_rows(source, column)) columns.push_back(column);
  }
  return columns.empty() ? std::vector{0} : columns;
}

std::vector<int> key_columns(const Source& source, const std::vector<std::string>& earlier) {
  std::vector<int> columns;
  for (const std::string& name : earlier) {
    if (const std::optional<int> column = find_column(source, name)) columns.push_back(*column);
  }
  return !earlier.empty() && columns.size() == earlier.size() ? columns : own_key_columns(source);
}

/// Those that count the rows under a name. They may be numbered anew, but may also be all that tells two
/// apart.
std::vector<int> named_counters(const Source& source, const std::vector<int>& keys) {
  std::vector<int> columns;
  for (int column = 0; column < std::ssize(source.columns()); ++column) {
    if (std::ranges::count(keys, column) == 0 && counts_rows(source, column) &&
        !column_profile(source, column)->unnamed)
      columns.push_back(column);
  }
  return columns;
}

/// Whether equal rows are copies of one example. Columns of few values also agree by chance, in separate
/// examples; then many more rows agree in all parts but one.
bool are_copies(const Source& source, const std::vector<int>& keys, const Digest& digest,
                std::int64_t distinct) {
  constexpr std::int64_t kMostCopies = 8;  // on average
  constexpr std::int64_t kLargeArray = 16;
  if (distinct * kMostCopies < source.rows() || distinct < 2) return false;
  const auto is_large = [&](int column) {
    return element_count(source.columns()[column].dims) >= kLargeArray;
  };
  if (std::ranges::any_of(keys, is_large)) return true;
  return digest.parts.size() > 1 && std::ranges::all_of(complements(digest.parts), [&](const Keys& others) {
           return 10 * distinct_count(others) >= 9 * distinct;
         });
}

}  // namespace

std::int64_t distinct_count(Keys keys) {
  std::ranges::sort(keys);
  return std::ranges::unique(keys).begin() - keys.begin();
}

std::vector<Keys> complements(const std::vector<Keys>& parts) {
  if (parts.empty()) return {};
  std::vector<Keys> sums(parts.size() + 1, Keys(parts.front().size()));
  for (std::size_t left_out = 0; left_out < sums.size(); ++left_out) {
    for (std::size_t part = 0; part < parts.size(); ++part) {
      if (part != left_out)
        std::ranges::transform(sums[left_out], parts[part], sums[left_out].begin(), std::plus());
    }
  }
  return sums;
}

RowHistory survey_rows(const Source& source, const std::vector<std::string>& earlier_key_columns) {
  RowHistory history{.rows = source.rows(), .grouped = has_captions(source)};
  std::vector<int> keys = history.grouped || source.rows() <= RowHistory::kMostKeys
                              ? key_columns(source, earlier_key_columns)
                              : std::vector<int>();
  const bool with_parts = source.rows() <= RowHistory::kMostParted;
  Digest digest = digest_of(source, keys, with_parts);
  const std::int64_t distinct = distinct_count(digest.rows);
  const bool has_equal_rows = distinct < std::ssize(digest.rows);
  if (has_equal_rows && are_copies(source, keys, digest, distinct)) {
    history.grouped = true;
  } else if (const std::vector<int> counters = named_counters(source, keys);
             earlier_key_columns.empty() && !counters.empty() && has_equal_rows) {
    keys.insert(keys.end(), counters.begin(), counters.end());
    digest = digest_of(source, keys, with_parts);
  }
  history.checksum = digest.total;
  history.keys = std::move(digest.rows);
  for (std::size_t column = 0; column < digest.columns.size(); ++column)
    history.columns[name_key(source.columns()[column].name)] += digest.columns[column];
  history.parts = std::move(digest.parts);
  if (std::ranges::any_of(source.columns(), &Column::is_file)) {
    history.file_names = std::move(digest.lasting);
  } else if (column_profile(source, 0) != nullptr) {
    history.exact_cells = std::move(digest.lasting);
  }
  for (const int column : keys) {
    history.key_columns.push_back(name_key(source.columns()[column].name));
    if (digest.irregular[column] && !counts_rows(source, column))
      history.telling_columns.push_back(digest.columns[column]);
  }
  return history;
}

}  // namespace lockstep::detail
