// Categories as text: one spelling for each, lists of them, and their hashes.
#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <utility>
#include <vector>

namespace lockstep::detail::inline libtables {

/// Words that mean a missing value among numbers, but may be a category.
inline constexpr std::array<std::string_view, 10> kPlaceholders = {"-",  "--",   "\u2013", "\u2014", ".",
                                                                   "na", "None", "none",   "Null",   "NAN"};
/// The most values of one vocabulary.
inline constexpr std::int64_t kMaxCategories = 1'000'000;

/// NaN unless all of `text` is a finite number.
double number_in(std::string_view text);
/// 1 for "true" and 0 for "false", in any letter case.
std::optional<double> truth_in(std::string_view text);

/// "20.5 kg" is {20.5, "kg"}. Without a number, a space and one short word, the unit is empty.
struct Quantity {
  double number = 0;
  std::string_view unit;
};
Quantity quantity_in(std::string_view text);

/// How often each unit occurs among the cells of a column.
class UnitCounts {
 public:
  void add(std::string_view text);
  /// The most frequent unit and its count, which is 0 if no cell has a unit. The first wins a tie.
  std::pair<std::string, std::int64_t> most_frequent() const;

 private:
  std::vector<std::pair<std::string, std::int64_t>> counts_;
};

std::string_view without_spaces(std::string_view text);
bool has_digit(std::string_view text);
/// Whether a number has so many digits that a double may have lost some.
bool exceeds_double_precision(double number);

/// Normalizes a category: trims spaces, lower-cases "TRUE", and drops the ".0" that pandas adds to integers.
std::string_view spelling(std::string_view text);
/// As spelling(), but "007" becomes "7", as it does in a spreadsheet. The result may point into `scratch`.
std::string_view canonical(std::string_view text, std::string& scratch);
/// A key for case-insensitive matching.
std::string case_key(std::string_view text);

/// The rules that decide whether two texts are the same category.
struct Matching {
  bool by_spelling = false;  ///< whether 3.1 and 3.10 are two
  bool any_case = false;     ///< whether "PARIS" and "Paris" are one

  std::string_view key(std::string_view text, std::string& scratch) const {
    return by_spelling ? spelling(text) : canonical(text, scratch);
  }
};

/// A hash that is equal on every platform. It must never change, since stored models depend on it.
std::uint64_t category_hash(std::string_view key);

struct TextHash : std::hash<std::string_view> {
  using is_transparent = void;
};
template <class Value>
using ByText = std::unordered_map<std::string, Value, TextHash, std::equal_to<>>;

/// Numbers categories from 0. Copies are cheap.
class CategoryList {
 public:
  CategoryList() = default;
  /// Rejects an empty or repeated name, and more than kMaxCategories names.
  explicit CategoryList(std::vector<std::string> names);

  const std::vector<std::string>& names() const;
  std::int64_t size() const { return std::ssize(names()); }
  bool empty() const { return names().empty(); }
  /// The id of a category, or -1 if it is not listed.
  std::int64_t find(std::string_view text, Matching matching = {}) const;

  bool operator==(const CategoryList& other) const { return names() == other.names(); }

 private:
  struct Index;
  std::shared_ptr<const Index> index_;
};

}  // namespace lockstep::detail::inline libtables
