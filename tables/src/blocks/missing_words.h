#pragma once

#include <algorithm>
#include <array>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "lockstep/detail/categories.h"

namespace lockstep::detail::inline libtables {

/// The ways in which a table says that it has no value.
class MissingWords {
 public:
  explicit MissingWords(const std::optional<std::vector<std::string>>& given)
      : words_(given.value_or(std::vector<std::string>{"NA", "N/A", "n/a", "#N/A", "<NA>", "?", "NaN", "nan",
                                                       "null", "NULL", "\\N"})),
        are_given_(given.has_value()) {
    if (!given) among_numbers_.assign(kPlaceholders.begin(), kPlaceholders.end());
    for (const auto* list : {&words_, &among_numbers_}) {
      for (const std::string& word : *list) may_match_[slot(word)] = true;
    }
  }

  /// Whether the user listed the words. If not, one of them may yet be the name of a class.
  bool are_given() const { return are_given_; }
  bool anywhere(std::string_view cell) const { return cell.empty() || is_among(words_, cell); }
  /// Whether `cell` is a word such as "-" or "None", which means missing only in a numeric column.
  bool among_numbers(std::string_view cell) const { return is_among(among_numbers_, cell); }

 private:
  static std::size_t slot(std::string_view word) {
    return word.empty()
               ? 0
               : std::min<std::size_t>(word.size(), 7) * 256 + static_cast<unsigned char>(word.back());
  }

  bool is_among(const std::vector<std::string>& words, std::string_view cell) const {
    return may_match_[slot(cell)] && std::ranges::find(words, cell) != words.end();
  }

  std::vector<std::string> words_, among_numbers_;
  bool are_given_;
  std::array<bool, std::size_t{8} * 256> may_match_ =
      {};  ///< by length and last byte, which rules out most cells at once
};

}  // namespace lockstep::detail::inline libtables
