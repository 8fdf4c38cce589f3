#include "settings/scalars.h"

#include <cmath>
#include <string>

namespace lockstep::detail::inline libbase {
namespace {

bool is_digit(char letter) { return letter >= '0' && letter <= '9'; }

// Drops what people write and from_chars refuses: plus signs, and underscores between digits.
std::string bare_numeral(std::string_view text) {
  std::string bare;
  for (std::size_t i = 0; i < text.size(); ++i) {
    const char before = i > 0 ? text[i - 1] : '\0';
    const char after = i + 1 < text.size() ? text[i + 1] : '\0';
    const bool separator = text[i] == '_' && is_digit(before) && is_digit(after);
    const bool plus = text[i] == '+' && (i == 0 ? after != '-' : before == 'e' || before == 'E');
    if (!separator && !(plus && (is_digit(after) || after == '.'))) bare += text[i];
  }
  return bare;
}

}  // namespace

// Shifts the decimal point in the text, because a double would round anything past 2^53.
std::optional<std::int64_t> parse_integer(std::string_view text) {
  const std::optional<double> approximate = parse_number(text);
  if (!approximate) return std::nullopt;
  if (*approximate == 0) return 0;

  std::string digits = bare_numeral(text);
  std::int64_t exponent = 0;
  if (const std::size_t mark = digits.find_first_of("eE"); mark != std::string::npos) {
    const auto written = read_whole<int>(digits.substr(mark + 1));
    if (!written) return std::nullopt;
    exponent = *written;
    digits.erase(mark);
  }
  if (const std::size_t point = digits.find('.'); point != std::string::npos) {
    digits.erase(point, 1);
    exponent -= static_cast<std::int64_t>(digits.size() - point);
  }
  for (; exponent < 0 && digits.ends_with('0'); ++exponent) digits.pop_back();
  if (exponent < 0) return std::nullopt;
  return read_whole<std::int64_t>(digits.append(static_cast<std::size_t>(exponent), '0'));
}

std::optional<double> parse_number(std::string_view text) {
  const auto value = read_whole<double>(bare_numeral(text));
  return value && std::isfinite(*value) ? value : std::nullopt;
}

std::optional<bool> parse_boolean(std::string_view text) {
  if (text == "true" || text == "True" || text == "TRUE") return true;
  if (text == "false" || text == "False" || text == "FALSE") return false;
  return std::nullopt;
}

}  // namespace lockstep::detail::inline libbase
