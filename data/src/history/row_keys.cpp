// Which columns tell one row from another, and the checksums that a RowHistory keeps of them.

#include "history/row_keys.h"

#include <algorithm>
#include <charconv>
#include <filesystem>
#include <limits>
#include <numeric>
#include <optional>

#include "lockstep/detail/digest.h"
#include "lockstep/detail/holdout.h"
#include "lockstep/detail/sources.h"

namespace lockstep::detail::inline libdata {
namespace {

/// Whether a column is a row index, as pandas writes. Inserting a row changes it in all later rows.
bool is_row_index(const Source& source, int column) {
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

/// An image stays the same row when its class or its captions are corrected.
std::vector<int> own_key_columns(const Source& source) {
  if (has_captions(source)) return {column_named(source, "image")};
  std::vector<int> columns;
  for (int column = 0; column < std::ssize(source.columns()); ++column) {
    if (source.columns()[column].is_file) return {column};
    if (!is_row_index(source, column)) columns.push_back(column);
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

/// The row index columns that have a name. They may be renumbered, but may be all that tells two rows apart.
std::vector<int> named_row_indices(const Source& source, const std::vector<int>& keys) {
  std::vector<int> columns;
  for (int column = 0; column < std::ssize(source.columns()); ++column) {
    if (std::ranges::count(keys, column) == 0 && is_row_index(source, column) &&
        !column_profile(source, column)->unnamed)
      columns.push_back(column);
  }
  return columns;
}

/// Whether equal rows are duplicates of one example. Separate examples can be equal by chance if columns have
/// few values. Such rows repeat often, or many more rows agree in all but the label.
bool has_true_duplicates(const Source& source, const std::vector<int>& keys, const Digest& digest,
                         std::int64_t distinct) {
  constexpr std::int64_t kUsualCopies = 4;  // on average
  constexpr std::int64_t kManyArrays = 100;
  const auto has_key = [&](std::size_t axes, std::int64_t elements) {
    return std::ranges::any_of(keys, [&](int column) {
      const Dims& dims = source.columns()[column].dims;
      return dims.size() >= axes && element_count(dims) >= elements;
    });
  };
  const auto identifies_rows = [&](const Keys& part) { return 10 * distinct_count(part) >= 9 * distinct; };
  if (has_key(2, 16)) return distinct > 1;  // images
  const bool repeats_little = distinct * kUsualCopies >= source.rows();
  if (has_key(1, 4))
    return (repeats_little || distinct >= kManyArrays) && std::ranges::any_of(digest.parts, identifies_rows);
  return repeats_little && digest.parts.size() > 1 &&
         std::ranges::all_of(complements(digest.parts), identifies_rows);
}

}  // namespace

std::int64_t distinct_count(Keys keys) {
  std::ranges::sort(keys);
  return std::ranges::unique(keys).begin() - keys.begin();
}

bool has_numbered_file_names(const Source& source) {
  const auto files = std::ranges::find_if(source.columns(), &Column::is_file);
  if (files == source.columns().end()) return false;
  std::int64_t counted = 0;
  for (std::int64_t row = 0; row < source.rows(); ++row) {
    const std::string stem =
        std::filesystem::path(source.locate(static_cast<int>(files - source.columns().begin()), row)).stem();
    const std::string_view digits = std::string_view(stem).substr(stem.find_last_not_of("0123456789") + 1);
    std::int64_t number = std::numeric_limits<std::int64_t>::max();
    std::from_chars(digits.data(), digits.data() + digits.size(), number);
    counted += number <= source.rows() ? 1 : 0;
  }
  return 2 * counted > source.rows();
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

RowHistory compute_row_history(const Source& source, const std::vector<std::string>& earlier_key_columns) {
  RowHistory history{.rows = source.rows(), .grouped = has_captions(source)};
  std::vector<int> keys = history.grouped || source.rows() <= RowHistory::kMaxKeys
                              ? key_columns(source, earlier_key_columns)
                              : std::vector<int>();
  const bool with_parts = source.rows() <= RowHistory::kMaxRowsWithParts;
  Digest digest = digest_of(source, keys, with_parts);
  const std::int64_t distinct = distinct_count(digest.rows);
  const bool has_equal_rows = distinct < std::ssize(digest.rows);
  if (has_equal_rows && has_true_duplicates(source, keys, digest, distinct)) {
    history.grouped = true;
  } else if (const std::vector<int> counters = named_row_indices(source, keys);
             earlier_key_columns.empty() && !counters.empty() && has_equal_rows) {
    keys.insert(keys.end(), counters.begin(), counters.end());
    digest = digest_of(source, keys, with_parts);
  }
  history.checksum = digest.total;
  history.keys = std::move(digest.rows);
  for (std::size_t column = 0; column < digest.columns.size(); ++column)
    history.columns[name_key(source.columns()[column].name)] += digest.columns[column];
  history.parts = std::move(digest.parts);
  bool has_distinctive_cells = false;
  for (const int column : keys) {
    history.key_columns.push_back(name_key(source.columns()[column].name));
    if (!digest.irregular[column] || is_row_index(source, column)) continue;
    history.distinctive_columns.push_back(digest.columns[column]);
    has_distinctive_cells = has_distinctive_cells || is_stable_column(source, column);
  }
  if (std::ranges::any_of(source.columns(), &Column::is_file)) {
    history.file_names = std::move(digest.stable);
  } else if (has_distinctive_cells) {
    history.exact_cells = std::move(digest.stable);
  }
  return history;
}

}  // namespace lockstep::detail::inline libdata
