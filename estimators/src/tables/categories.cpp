#include "tables/categories.h"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <limits>

#include "lockstep/detail/text.h"
#include "lockstep/detail/threefry.h"

namespace lockstep::detail {
namespace {

constexpr double kLargestExact = 1e15;  // longer codes would lose digits as numbers

bool is_digit(char c) { return c >= '0' && c <= '9'; }

}  // namespace

double number_in(std::string_view text) {
  if (text.starts_with('+')) text.remove_prefix(1);
  double value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  const bool good = error == std::errc() && end == text.data() + text.size() && std::isfinite(value);
  return good ? value : std::numeric_limits<double>::quiet_NaN();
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

std::string_view canonical(std::string_view text, std::string& scratch) {
  text = without_spaces(text);
  for (const std::string_view truth : {"true", "false"}) {
    if (std::ranges::equal(text, truth, {}, [](char c) { return static_cast<char>(c | 0x20); })) return truth;
  }
  if (text.empty() || text.front() > '9') return text;
  if (text.front() != '0' && std::ranges::all_of(text, is_digit)) return text;
  const double number = number_in(text);
  if (!(std::abs(number) < kLargestExact)) return text;
  scratch = number == std::trunc(number) ? std::to_string(std::llround(number)) : number_text(number);
  return scratch;
}

std::uint64_t category_hash(std::string_view canonical_text) {
  std::uint64_t hash = 0xCBF29CE484222325;  // FNV-1a, whose low bits need more mixing
  for (const unsigned char byte : canonical_text) hash = (hash ^ byte) * 0x100000001B3;
  return threefry(0, hash);
}

std::vector<std::string> numbered_categories(std::int64_t count) {
  std::vector<std::string> names(count);
  for (std::int64_t id = 0; id < count; ++id) names[id] = std::to_string(id);
  return names;
}

struct CategoryList::Index {
  std::vector<std::string> names;
  ByText<std::int32_t> ids;
};

CategoryList::CategoryList(std::vector<std::string> names) {
  if (std::ssize(names) > kMostCategories)
    reject("found a vocabulary of ", names.size(), " values, expected at most ", kMostCategories);
  auto index = std::make_shared<Index>(Index{.names = std::move(names)});
  std::string scratch;
  for (const std::string& name : index->names) {
    const std::string_view key = canonical(name, scratch);
    if (key.empty()) reject("found an empty value in a vocabulary; an empty cell is missing, not a category");
    const auto [entry, fresh] = index->ids.emplace(key, static_cast<std::int32_t>(index->ids.size()));
    if (!fresh) reject("a vocabulary lists '", index->names[entry->second], "' and then again '", name, '\'');
  }
  index_ = std::move(index);
}

const std::vector<std::string>& CategoryList::names() const {
  static const std::vector<std::string> none;
  return index_ ? index_->names : none;
}

std::int64_t CategoryList::find(std::string_view canonical_text) const {
  if (!index_) return -1;
  const auto found = index_->ids.find(canonical_text);
  return found == index_->ids.end() ? -1 : found->second;
}

}  // namespace lockstep::detail
