#pragma once

#include <string>
#include <string_view>

namespace lockstep::detail::inline libdata {

constexpr bool is_ascii(char c) { return static_cast<unsigned char>(c) < 0x80; }
constexpr char ascii_lower(char c) { return c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c; }
constexpr bool is_ascii_letter(char c) { return ascii_lower(c) >= 'a' && ascii_lower(c) <= 'z'; }
constexpr bool is_digit(char c) { return c >= '0' && c <= '9'; }
/// Control characters count: fixed-width exports pad with NUL, and DOS ends a file with Ctrl-Z.
constexpr bool is_blank(char c) { return static_cast<unsigned char>(c) <= ' '; }

constexpr std::string_view trimmed(std::string_view text) {
  while (!text.empty() && is_blank(text.front())) text.remove_prefix(1);
  while (!text.empty() && is_blank(text.back())) text.remove_suffix(1);
  return text;
}

/// Normalizes text to trimmed NFC. No-break spaces become plain spaces, and line ends become LF. Zero-width
/// spaces and byte order marks are removed.
std::string normalized_text(std::string_view text);

/// Unicode NFKC, which turns full-width digits and punctuation into ASCII.
std::string nfkc_normalized(std::string_view text);

/// Formats `text` for a message: in quotes, on one line, and cut short if it is long.
std::string quoted_excerpt(std::string_view text);

}  // namespace lockstep::detail::inline libdata
