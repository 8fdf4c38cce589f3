#include "lockstep/detail/written_numbers.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <string>

#include "lockstep/detail/cell_text.h"

namespace lockstep::detail::inline libdata {
namespace {

constexpr std::size_t kLongestNumber = 400;
constexpr std::array<std::string_view, 5> kCurrencies = {"$", "\u20AC", "\u00A3", "\u00A5", "\u20B9"};

bool is_plainly_text(std::string_view text) {
  return text.empty() || (is_ascii(text.front()) && text.front() > '9') || text.size() > kLongestNumber;
}

bool starts_full_width(std::string_view text) { return text.starts_with("\xEF\xBC"); }

std::size_t leading_digits(std::string_view text) {
  return std::ranges::find_if_not(text, is_digit) - text.begin();
}

std::string with_marks_swapped(std::string_view text) {
  std::string swapped(text);
  for (char& c : swapped) c = c == ',' ? '.' : c == '.' ? ',' : c;
  return swapped;
}

bool drop_front(std::string_view& text, std::string_view part) {
  if (!text.starts_with(part)) return false;
  text.remove_prefix(part.size());
  return true;
}

bool drop_back(std::string_view& text, std::string_view part) {
  if (!text.ends_with(part)) return false;
  text.remove_suffix(part.size());
  return true;
}

bool drop_currency(std::string_view& text) {
  const auto dropped = [&](std::string_view sign) { return drop_front(text, sign) || drop_back(text, sign); };
  return std::ranges::any_of(kCurrencies, dropped);
}

void drop_unit(std::string_view& text) {
  if (drop_back(text, "%") || drop_currency(text)) text = trimmed(text);
}

/// The "(5.00)" of "$ (5.00)", the "-" of "$-", and nothing for any other text.
std::string_view accounting_amount(std::string_view text) {
  if (!drop_currency(text)) return {};
  text = trimmed(text);
  return text == "-" || (text.starts_with('(') && text.ends_with(')')) ? text : std::string_view();
}

/// Leaves the digits and marks, and says whether the number is negative.
bool drop_signs(std::string_view& text) {
  if (text.starts_with('(') && drop_back(text, ")")) {
    text.remove_prefix(1);
    drop_unit(text);
    return true;
  }
  const auto drop_minus = [&] { return drop_front(text, "-") || drop_front(text, "\u2212"); };
  const bool leading_minus = drop_minus();
  const bool has_sign = leading_minus || drop_front(text, "+");
  drop_unit(text);
  return leading_minus || (!has_sign && (drop_minus() || drop_back(text, "-")));
}

double unsigned_number(std::string_view text, char decimal) {
  if (text.empty() || !(is_digit(text.front()) || text.front() == decimal)) return kNoNumber;
  const char other = decimal == '.' ? ',' : '.';
  std::string plain(text.substr(0, leading_digits(text)));
  text.remove_prefix(plain.size());
  if (!text.empty() && (text.front() == other || text.front() == ' ' || text.front() == '\'')) {
    if (plain.size() > 3 || plain.starts_with('0')) return kNoNumber;
    for (const char mark = text.front(); text.starts_with(mark); text.remove_prefix(4)) {
      if (leading_digits(text.substr(1)) != 3) return kNoNumber;
      plain += text.substr(1, 3);
    }
  }
  if (text.starts_with(other)) return kNoNumber;
  if (drop_front(text, {&decimal, 1})) plain += '.';
  return plain_number(plain += text);
}

}  // namespace

double plain_number(std::string_view text) {
  if (text.starts_with('+') && !text.starts_with("+-")) text.remove_prefix(1);
  double value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  return error == std::errc() && end == text.data() + text.size() && std::isfinite(value) ? value : kNoNumber;
}

double written_number(std::string_view text, char decimal) {
  if (is_plainly_text(text)) return kNoNumber;
  std::string narrow;
  if (starts_full_width(text)) text = narrow = nfkc_normalized(text);
  double value = decimal == '.' ? plain_number(text) : plain_number(with_marks_swapped(text));
  if (!std::isnan(value)) return value;
  const std::string_view amount = accounting_amount(text);
  if (amount == "-") return 0;
  if (!amount.empty()) return -unsigned_number(amount.substr(1, amount.size() - 2), decimal);
  const bool negative = drop_signs(text);
  value = unsigned_number(text, decimal);
  return negative ? -value : value;
}

bool is_accounting(std::string_view text) { return !accounting_amount(text).empty(); }

std::string_view sign_of(std::string_view number) {
  if (is_digit(number.front()) && is_digit(number.back())) return {};
  std::string narrow;
  if (starts_full_width(number)) number = narrow = nfkc_normalized(number);
  const auto is_there = [&](std::string_view sign) { return number.find(sign) != std::string_view::npos; };
  if (is_there(kPercent)) return kPercent;
  const auto* currency = std::ranges::find_if(kCurrencies, is_there);
  return currency == kCurrencies.end() ? std::string_view() : *currency;
}

double hundredth(double number) {
  std::array<char, 2 * kLongestNumber> digits;
  constexpr std::string_view kExponent = "e-2";
  char* end =
      std::to_chars(digits.data(), digits.data() + kLongestNumber, number, std::chars_format::fixed).ptr;
  end = std::ranges::copy(kExponent, end).out;
  double value = 0;
  std::from_chars(digits.data(), end, value);
  return value;
}

Readings both_readings(std::string_view text) {
  if (is_plainly_text(text)) return {kNoNumber, kNoNumber};
  const auto* mark = std::ranges::find_if(text, [](char c) { return c == '.' || c == ','; });
  const bool groups = mark != text.end() && leading_digits({mark + 1, text.end()}) == 3;
  if (groups || !is_ascii(text.front())) return {written_number(text, '.'), written_number(text, ',')};
  if (mark != text.end() && *mark == ',') return {kNoNumber, written_number(text, ',')};
  const double value = written_number(text, '.');
  return {value, mark == text.end() ? value : kNoNumber};
}

bool could_be_number(std::string_view text) {
  const auto [with_point, with_comma] = both_readings(text);
  return !std::isnan(with_point) || !std::isnan(with_comma);
}

}  // namespace lockstep::detail::inline libdata
