#include "lockstep/detail/categories.h"

#include <algorithm>
#include <cmath>
#include <mutex>

#include "lockstep/detail/cell_text.h"
#include "lockstep/detail/cells.h"
#include "lockstep/detail/text.h"
#include "lockstep/detail/threefry.h"
#include "lockstep/detail/written_numbers.h"

namespace lockstep::detail::inline libtables {
namespace {

constexpr double kLargestExact = 1e15;  // longer codes would lose digits as numbers

/// Without spaces around it, and a truth value in lower case.
std::string_view plain(std::string_view text) {
  text = without_spaces(text);
  for (const std::string_view truth : {"true", "false"}) {
    if (std::ranges::equal(text, truth, {}, ascii_lower)) return truth;
  }
  return text;
}

}  // namespace

std::optional<double> truth_in(std::string_view text) {
  text = plain(text);
  return text == "true" || text == "false" ? std::optional<double>(text == "true") : std::nullopt;
}

double number_in(std::string_view text) {
  return plain_number(text.starts_with("+-") ? text.substr(1) : text);
}

Quantity quantity_in(std::string_view text) {
  constexpr std::size_t kLongestUnit = 8;
  const std::size_t space = text.find(' ');
  if (space == std::string_view::npos) return {};
  const Quantity quantity{number_in(text.substr(0, space)), text.substr(space + 1)};
  const bool is_word =
      quantity.unit.size() <= kLongestUnit && quantity.unit.find(' ') == std::string_view::npos;
  return is_word && !std::isnan(quantity.number) ? quantity : Quantity();
}

std::string_view without_spaces(std::string_view text) {
  constexpr std::string_view kSpaces = " \t\r\n";
  text.remove_prefix(std::min(text.find_first_not_of(kSpaces), text.size()));
  return text.substr(0, text.find_last_not_of(kSpaces) + 1);
}

void UnitCounts::add(std::string_view text) {
  constexpr std::size_t kMaxUnits = 64;
  const std::string_view unit = quantity_in(text).unit;
  if (unit.empty()) return;
  const auto found = std::ranges::find(counts_, unit, &decltype(counts_)::value_type::first);
  if (found != counts_.end()) {
    ++found->second;
  } else if (counts_.size() < kMaxUnits) {
    counts_.emplace_back(unit, 1);
  }
}

std::pair<std::string, std::int64_t> UnitCounts::most_frequent() const {
  if (counts_.empty()) return {};
  return std::ranges::max(counts_, {}, &decltype(counts_)::value_type::second);
}

bool has_digit(std::string_view text) { return std::ranges::any_of(text, is_digit); }

bool exceeds_double_precision(double number) { return std::abs(number) >= kLargestExact; }

std::string_view spelling(std::string_view text) {
  text = plain(text);
  if (!text.ends_with('0')) return text;
  const std::size_t point = text.find_last_not_of('0');
  if (point == std::string_view::npos || text[point] != '.') return text;
  const std::string_view whole = text.substr(0, point);
  const std::string_view digits = whole.substr(whole.starts_with('-') ? 1 : 0);
  if (digits.empty() || !std::ranges::all_of(digits, is_digit)) return text;
  return digits == "0" ? digits : whole;
}

std::string case_key(std::string_view text) {
  std::string key(text);
  for (char& c : key) c = ascii_lower(c);
  // name_key() folds the letters of any script, but drops marks, so those are kept beside it.
  const std::size_t ascii = key.size();
  std::erase_if(key, [](unsigned char c) { return c > 127; });
  return key.size() == ascii ? key : cat(key, '\0', name_key(text));
}

std::string_view canonical(std::string_view text, std::string& scratch) {
  text = plain(text);
  if (text.empty() || text.front() > '9') return text;
  if (text.front() != '0' && std::ranges::all_of(text, is_digit)) return text;
  const double number = number_in(text);
  if (!(std::abs(number) < kLargestExact)) return text;
  scratch = number == std::trunc(number) ? std::to_string(std::llround(number)) : number_text(number);
  return scratch;
}

std::uint64_t category_hash(std::string_view key) {
  std::uint64_t hash = 0xCBF29CE484222325;  // FNV-1a, whose low bits need more mixing
  for (const unsigned char byte : key) hash = (hash ^ byte) * 0x100000001B3;
  return threefry(0, hash);
}

struct CategoryList::Index {
  using Ids = ByText<std::int32_t>;

  /// Made on first use, since most lists never need it.
  const Ids& by_case() const {
    std::call_once(folded, [&] {
      for (std::int32_t id = 0; const std::string& name : names)
        cases.emplace(case_key(spelling(name)), id++);
    });
    return cases;
  }

  std::vector<std::string> names;
  Ids values;
  Ids spellings;  ///< the ids of the names that differ from their canonical form
  mutable std::once_flag folded;
  mutable Ids cases;
};

CategoryList::CategoryList(std::vector<std::string> names) {
  if (std::ssize(names) > kMaxCategories)
    reject("found a vocabulary of ", names.size(), " values, expected at most ", kMaxCategories);
  auto index = std::make_shared<Index>();
  index->names = std::move(names);
  index_ = index;
  std::string scratch;
  for (std::int32_t id = 0; const std::string& name : index->names) {
    const std::string_view value = canonical(name, scratch);
    if (value.empty())
      reject("found an empty value in a vocabulary; an empty cell is missing, not a category");
    const auto [entry, fresh] = index->values.emplace(value, id);
    if (const std::int64_t same = fresh ? -1 : find(name, {.by_spelling = true}); same >= 0)
      reject("a vocabulary lists '", index->names[same], "' and then again '", name, '\'');
    if (spelling(name) == value) {
      entry->second = id;
    } else {
      index->spellings.emplace(spelling(name), id);
    }
    ++id;
  }
}

const std::vector<std::string>& CategoryList::names() const {
  static const std::vector<std::string> none;
  return index_ ? index_->names : none;
}

std::int64_t CategoryList::find(std::string_view text, Matching matching) const {
  if (!index_) return -1;
  const auto id_in = [](const Index::Ids& ids, std::string_view key) -> std::int64_t {
    const auto found = ids.find(key);
    return found == ids.end() ? -1 : found->second;
  };
  std::string scratch;
  const std::string_view key = matching.key(text, scratch);
  std::int64_t id = id_in(index_->values, key);
  if (matching.by_spelling && (id < 0 || spelling(index_->names[id]) != key))
    id = id_in(index_->spellings, key);
  return id < 0 && matching.any_case ? id_in(index_->by_case(), case_key(key)) : id;
}

}  // namespace lockstep::detail::inline libtables
