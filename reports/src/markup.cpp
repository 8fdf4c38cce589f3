#include "markup.h"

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

}  // namespace lockstep::detail::inline libreports
