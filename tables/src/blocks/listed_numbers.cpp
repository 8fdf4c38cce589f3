#include "blocks/listed_numbers.h"

#include <cmath>

#include "lockstep/detail/cell_text.h"
#include "lockstep/detail/text.h"
#include "lockstep/detail/written_numbers.h"

namespace lockstep::detail::inline libtables {
namespace {

/// "007" is not the number 7.
bool is_code(std::string_view text) { return text.size() > 1 && text[0] == '0' && is_digit(text[1]); }

}  // namespace

void ListedNumbers::add(const std::string& word) {
  if (const double number = plain_number(word); !std::isnan(number) && !is_code(word))
    words_.emplace(number, word);
}

const std::string* ListedNumbers::word_for(double number) const {
  const auto found = std::isnan(number) ? words_.end() : words_.find(number);
  return found == words_.end() ? nullptr : &found->second;
}

std::string_view ListedNumbers::word_for(std::string_view cell, std::optional<char> decimal,
                                         std::string_view column) const {
  if (cell.empty() || is_code(cell)) return cell;
  const Readings number = both_readings(cell);
  const std::string* with_point = word_for(number.with_point);
  const std::string* with_comma = word_for(number.with_comma);
  const std::string* word = with_point != nullptr ? with_point : with_comma;
  if (word == nullptr || *word == cell || !sign_of(cell).empty()) return cell;
  if (std::islessgreater(number.with_point, number.with_comma)) {
    if (!decimal) {
      reject("found ", quoted_excerpt(cell), " in the column '", column, "', which could be the ", *word,
             R"( that `missing` or `replace` lists; set `decimal` to "." or ",")");
    }
    word = *decimal == '.' ? with_point : with_comma;
  }
  return word != nullptr ? *word : cell;
}

}  // namespace lockstep::detail::inline libtables
