#include "lockstep/detail/cell_text.h"

#include <unicode/bytestream.h>
#include <unicode/normalizer2.h>

#include <algorithm>
#include <array>
#include <utility>

#include "lockstep/detail/cells.h"
#include "lockstep/detail/text.h"

namespace lockstep::detail::inline libdata {
namespace {

constexpr std::size_t kMaxExcerptBytes = 60;

using Respelling = std::pair<std::string_view, std::string_view>;
constexpr std::array<Respelling, 8> kRespellings = {{{"\r\n", "\n"},
                                                     {"\r", "\n"},
                                                     {"\u00A0", " "},
                                                     {"\u2009", " "},
                                                     {"\u202F", " "},
                                                     {"\u3000", " "},
                                                     {"\u200B", ""},
                                                     {"\uFEFF", ""}}};

std::string in_normal_form(const icu::Normalizer2* (*form)(UErrorCode&), std::string_view text) {
  std::string normal;
  icu::StringByteSink sink(&normal);
  UErrorCode status = U_ZERO_ERROR;
  if (const icu::Normalizer2* normalizer = form(status)) {
    normalizer->normalizeUTF8(0, {text.data(), static_cast<std::int32_t>(text.size())}, sink, nullptr,
                              status);
  }
  if (U_FAILURE(status) != 0) fail("cannot normalise text: ", u_errorName(status));
  return normal;
}

}  // namespace

std::string normalized_text(std::string_view text) {
  std::string plain;
  while (!text.empty()) {
    const auto leads = [&](const Respelling& respelling) { return text.starts_with(respelling.first); };
    const bool ordinary = is_ascii(text.front()) && text.front() != '\r';
    const auto* found = ordinary ? kRespellings.end() : std::ranges::find_if(kRespellings, leads);
    const auto [from, to] =
        found != kRespellings.end() ? *found : Respelling(text.substr(0, 1), text.substr(0, 1));
    plain += to;
    text.remove_prefix(from.size());
  }
  return in_normal_form(icu::Normalizer2::getNFCInstance, trimmed(plain));
}

std::string nfkc_normalized(std::string_view text) {
  return in_normal_form(icu::Normalizer2::getNFKCInstance, text);
}

std::string name_key(std::string_view name) {
  std::string key = in_normal_form(icu::Normalizer2::getNFKCCasefoldInstance, name);
  std::erase_if(key, [](char c) { return is_blank(c) || c == '_' || c == '-' || c == '.' || c == '#'; });
  return key.empty() ? std::string(name) : key;
}

std::string quoted_excerpt(std::string_view text) {
  std::string line = "'";
  for (const char c : text) {
    const bool starts_character = (c & 0xC0) != 0x80;
    if (line.size() > kMaxExcerptBytes && starts_character) return line + "...'";
    line += is_blank(c) ? ' ' : c;
  }
  return line + "'";
}

}  // namespace lockstep::detail::inline libdata
