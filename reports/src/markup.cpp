#include "markup.h"

#include <cstdint>

#include "lockstep/detail/text.h"

namespace lockstep::detail::inline libreports {

std::string escaped(std::string_view text) {
  std::string result;
  for (const char letter : text) {
    if (std::string_view("&<>\"'").find(letter) == std::string_view::npos) {
      result += letter;
    } else {
      result += cat("&#", int{letter}, ';');
    }
  }
  return result;
}

std::string base64(std::string_view bytes) {
  constexpr std::string_view kDigits = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
  std::string result;
  for (std::size_t at = 0; at < bytes.size(); at += 3) {
    const std::string_view group = bytes.substr(at, 3);
    std::uint32_t bits = 0;
    for (std::size_t index = 0; index < 3; ++index)
      bits = bits << 8 | (index < group.size() ? static_cast<unsigned char>(group[index]) : 0);
    for (std::size_t index = 0; index < 4; ++index)
      result += index <= group.size() ? kDigits[bits >> (18 - 6 * index) & 63] : '=';
  }
  return result;
}

}  // namespace lockstep::detail::inline libreports
