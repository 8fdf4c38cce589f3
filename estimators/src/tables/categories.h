// Categories as text: one spelling for each, lists of them, and their hashes.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

namespace lockstep::detail {

/// The most values of one vocabulary.
inline constexpr std::int64_t kMostCategories = 1'000'000;

/// NaN unless all of `text` is a finite number.
double number_in(std::string_view text);

/// "20.5 kg" is {20.5, "kg"}. Without a number, a space and one short word, the unit is empty.
struct Quantity {
  double number = 0;
  std::string_view unit;
};
Quantity quantity_in(std::string_view text);

std::string_view without_spaces(std::string_view text);

/// The form in which categories are compared: without spaces around it, and a number or truth value by its
/// meaning, since programs that save a table turn 7 into "7.0", "007" into 7 and "true" into "TRUE". The
/// result may point into `scratch`.
std::string_view canonical(std::string_view text, std::string& scratch);

/// The same on every platform. Stored models depend on it.
std::uint64_t category_hash(std::string_view canonical_text);

/// "0", "1", ...
std::vector<std::string> numbered_categories(std::int64_t count);

struct TextHash : std::hash<std::string_view> {
  using is_transparent = void;
};
template <class Value>
using ByText = std::unordered_map<std::string, Value, TextHash, std::equal_to<>>;

/// Numbers categories from 0. Copies are cheap.
class CategoryList {
 public:
  CategoryList() = default;
  /// Rejects an empty or repeated one, and too many.
  explicit CategoryList(std::vector<std::string> names);

  const std::vector<std::string>& names() const;
  std::int64_t size() const { return std::ssize(names()); }
  bool empty() const { return names().empty(); }
  /// -1 if it is not listed.
  std::int64_t find(std::string_view canonical_text) const;

  bool operator==(const CategoryList& other) const { return names() == other.names(); }

 private:
  struct Index;
  std::shared_ptr<const Index> index_;
};

}  // namespace lockstep::detail
