#include "unicode.h"

#include <array>
#include <bit>
#include <optional>

namespace lockstep::detail {
namespace {

/// Takes a character of two to four bytes off the front of `text`, if one is there.
std::optional<char32_t> take_multibyte(std::string_view& text) {
  constexpr std::array<char32_t, 5> kLeastOfLength = {0, 0, 0x80, 0x800, 0x10000};
  const auto lead = static_cast<unsigned char>(text.front());
  const std::size_t length = std::countl_one(lead);
  if (length < 2 || length > 4 || length > text.size()) return std::nullopt;
  char32_t code = lead & (0x7F >> length);
  for (const char byte : text.substr(1, length - 1)) {
    if ((byte & 0xC0) != 0x80) return std::nullopt;
    code = code << 6 | (byte & 0x3F);
  }
  const bool surrogate = code >= 0xD800 && code < 0xE000;
  if (code < kLeastOfLength[length] || code > 0x10FFFF || surrogate) return std::nullopt;
  text.remove_prefix(length);
  return code;
}

void append_escape(std::string& json, char32_t unit) {
  json += "\\u";
  for (const int shift : {12, 8, 4, 0}) json += "0123456789abcdef"[(unit >> shift) & 0xF];
}

}  // namespace

std::u32string decode_utf8(std::string_view text) {
  std::u32string codes;
  while (!text.empty()) {
    if (const std::optional<char32_t> code = take_multibyte(text)) {
      codes += *code;
    } else {
      const auto byte = static_cast<unsigned char>(text.front());
      codes += byte < 0x80 ? byte : kReplacementCharacter;
      text.remove_prefix(1);
    }
  }
  return codes;
}

std::string json_string(std::string_view text) {
  std::string json = "\"";
  for (const char32_t code : decode_utf8(text)) {
    if (code == '"' || code == '\\') json += '\\';
    if (code >= ' ' && code <= '~') {
      json += static_cast<char>(code);
    } else if (code < 0x10000) {
      append_escape(json, code);
    } else {
      append_escape(json, 0xD800 + ((code - 0x10000) >> 10));
      append_escape(json, 0xDC00 + (code & 0x3FF));
    }
  }
  return json + '"';
}

}  // namespace lockstep::detail
