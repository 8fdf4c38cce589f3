#include "lockstep/detail/text.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <numeric>
#include <ranges>
#include <utility>

namespace lockstep::detail::inline libbase {
namespace {

template <class... Format>
std::string chars_of(Format... format) {
  std::array<char, 64> buffer{};
  return {buffer.data(), std::to_chars(buffer.data(), buffer.data() + buffer.size(), format...).ptr};
}

// Swapping two neighbours counts as one edit, since it is the commonest slip in typing.
std::size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<std::size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  std::vector<std::size_t> above;
  for (std::size_t i = 1; i <= a.size(); ++i) {
    const std::vector<std::size_t> two_above = std::exchange(above, row);
    row[0] = i;
    for (std::size_t j = 1; j <= b.size(); ++j) {
      row[j] = std::min({above[j - 1] + (a[i - 1] == b[j - 1] ? 0 : 1), above[j] + 1, row[j - 1] + 1});
      const bool swapped = i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1];
      if (swapped) row[j] = std::min(row[j], two_above[j - 2] + 1);
    }
  }
  return row.back();
}

}  // namespace

std::string number_text(double value) { return chars_of(value); }
std::string number_text(float value) { return chars_of(value); }

std::string rounded_text(double value, int significant_digits) {
  return chars_of(value, std::chars_format::general, significant_digits);
}

std::string bytes_text(std::int64_t bytes) {
  auto amount = static_cast<double>(bytes);
  for (const char* unit : {"B", "kB", "MB", "GB"}) {
    if (amount < 999.5) return cat(rounded_text(amount, 3), ' ', unit);
    amount /= 1000;
  }
  return cat(rounded_text(amount, 3), " TB");
}

std::string list_text(const std::vector<std::int64_t>& numbers) { return cat('[', join(numbers), ']'); }

std::string counted(std::int64_t count, std::string_view noun) {
  return cat(count, ' ', noun, count == 1 ? "" : "s");
}

std::string abridged(std::vector<std::string> items, std::size_t limit, std::string_view separator) {
  if (const std::size_t count = items.size(); count > limit) {
    items.resize(limit);
    items.push_back(cat("and ", count - limit, " more"));
  }
  return join(items, separator);
}

std::vector<std::string> split_at(std::string_view text, char separator) {
  std::vector<std::string> parts;
  for (const auto part : std::views::split(text, separator)) parts.emplace_back(part.begin(), part.end());
  return parts;
}

bool resembles(std::string_view word, std::string_view other) {
  return 2 * edit_distance(word, other) <= std::max(word.size(), other.size());
}

std::string suggest(std::string_view word, const std::vector<std::string>& known) {
  if (known.empty()) return "there are none";
  const auto distance = [&](const std::string& other) { return edit_distance(word, other); };
  const std::string& nearest = *std::ranges::min_element(known, {}, distance);
  const bool close = resembles(word, nearest);
  return close ? cat("did you mean '", nearest, "'? Expected one of: ", join(known))
               : cat("expected one of: ", join(known));
}

}  // namespace lockstep::detail::inline libbase
