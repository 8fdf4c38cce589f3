#include "csv/cell_text.h"

#include <array>
#include <charconv>
#include <cmath>

namespace lockstep::detail {
namespace {

constexpr std::array<std::string_view, 5> kWideSpaces = {"\u00A0", "\u200B", "\u202F", "\u3000", "\uFEFF"};
constexpr std::size_t kMostShownBytes = 60;

bool is_ascii(char c) { return static_cast<unsigned char>(c) < 0x80; }
bool is_space(char c) { return c == ' ' || (c >= '\t' && c <= '\r'); }

/// The bytes of the space at one end of a text, whose outermost byte is `edge`.
template <class IsAtEnd>
std::size_t space_bytes(char edge, const IsAtEnd& is_at_end) {
  if (is_ascii(edge)) return is_space(edge) ? 1 : 0;
  for (const std::string_view space : kWideSpaces) {
    if (is_at_end(space)) return space.size();
  }
  return 0;
}

}  // namespace

std::string_view trimmed(std::string_view text) {
  const auto leads = [&](std::string_view space) { return text.starts_with(space); };
  const auto trails = [&](std::string_view space) { return text.ends_with(space); };
  for (std::size_t bytes = 1; bytes > 0 && !text.empty(); text.remove_prefix(bytes)) {
    bytes = space_bytes(text.front(), leads);
  }
  for (std::size_t bytes = 1; bytes > 0 && !text.empty(); text.remove_suffix(bytes)) {
    bytes = space_bytes(text.back(), trails);
  }
  return text;
}

double plain_number(std::string_view text) {
  if (text.empty() || text.front() > '9') return kNoNumber;
  if (text.front() == '+' && !text.starts_with("+-")) text.remove_prefix(1);
  double value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  return error == std::errc() && end == text.data() + text.size() && std::isfinite(value) ? value : kNoNumber;
}

std::string shown(std::string_view text) {
  std::string line = "'";
  for (const char c : text) {
    const bool starts_character = (c & 0xC0) != 0x80;
    if (line.size() > kMostShownBytes && starts_character) return line + "...'";
    line += is_ascii(c) && c < ' ' ? ' ' : c;
  }
  return line + "'";
}

}  // namespace lockstep::detail
