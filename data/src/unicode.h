#pragma once

#include <string>
#include <string_view>

namespace lockstep::detail {

inline constexpr char32_t kReplacementCharacter = 0xFFFD;

/// The characters of UTF-8 text. Each byte that is part of none becomes U+FFFD.
std::u32string decode_utf8(std::string_view text);

/// `text` as a JSON string in ASCII.
std::string json_string(std::string_view text);

}  // namespace lockstep::detail
