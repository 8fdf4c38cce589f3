// The text of one cell.
#pragma once

#include <string>
#include <string_view>

namespace lockstep::detail::inline libdata {

constexpr bool is_ascii(char c) { return static_cast<unsigned char>(c) < 0x80; }
constexpr char ascii_lower(char c) { return c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c; }
/// Control characters count: fixed-width exports pad with NUL, and DOS ends a file with Ctrl-Z.
constexpr bool is_blank(char c) { return static_cast<unsigned char>(c) <= ' '; }

constexpr std::string_view trimmed(std::string_view text) {
  while (!text.empty() && is_blank(text.front())) text.remove_prefix(1);
  while (!text.empty() && is_blank(text.back())) text.remove_suffix(1);
  return text;
}

/// The one spelling of texts that look alike: composed (NFC) and trimmed, with plain spaces for no-break
/// ones, LF for line ends, and no zero-width spaces or byte order marks.
std::string normalized_text(std::string_view text);

/// With ASCII in place of full-width digits and marks, and the like (NFKC).
std::string nfkc_normalized(std::string_view text);

/// In quotes and on one line, and cut short if it is long.
std::string quoted_excerpt(std::string_view text);

}  // namespace lockstep::detail::inline libdata
