#include "lockstep/detail/text_encoding.h"

#include <iconv.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <cerrno>
#include <cstdint>

#include "lockstep/detail/files.h"
#include "lockstep/detail/text.h"
#include "lockstep/detail/unicode.h"

namespace lockstep::detail::inline libbase {
namespace {

using namespace std::string_view_literals;

constexpr std::array<ByteOrderMark, 5> kMarks = {{{"\xFF\xFE\0\0"sv, "UTF-32LE"},
                                                  {"\0\0\xFE\xFF"sv, "UTF-32BE"},
                                                  {"\xFF\xFE", "UTF-16LE"},
                                                  {"\xFE\xFF", "UTF-16BE"},
                                                  {"\xEF\xBB\xBF", kUtf8}}};

/// The first NUL before a letter or digit, as UTF-16 has when it is read as UTF-8. Other NULs are padding.
std::size_t first_utf16_nul(std::string_view text, std::size_t from) {
  std::size_t at = text.find('\0', from);
  while (at < text.size() - 1 && std::isalnum(static_cast<unsigned char>(text[at + 1])) == 0)
    at = text.find('\0', at + 1);
  return at < text.size() - 1 ? at : std::string_view::npos;
}

}  // namespace

ByteOrderMark byte_order_mark(std::string_view head) {
  const auto* found =
      std::ranges::find_if(kMarks, [&](const ByteOrderMark& mark) { return head.starts_with(mark.bytes); });
  return found == kMarks.end() ? ByteOrderMark() : *found;
}

TextDecoder::TextDecoder(std::string_view encoding) {
  auto* const opened = iconv_open("UTF-8", std::string(encoding).c_str());
  if (reinterpret_cast<std::intptr_t>(opened) == -1)
    reject("the encoding '", encoding, "' is unknown; `iconv -l` lists the names");
  converter_.reset(opened);
}

void TextDecoder::Close::operator()(void* converter) const { iconv_close(static_cast<iconv_t>(converter)); }

bool TextDecoder::decode(std::string& bytes, bool is_last, std::string& text) {
  constexpr std::size_t kMaxGrowth = 4;
  auto* const converter = static_cast<iconv_t>(converter_.get());
  const std::size_t start = text.size();
  std::size_t unread = bytes.size();
  std::size_t room = (unread + 1) * kMaxGrowth;
  text.resize(start + room);
  char* from = bytes.data();
  char* to = text.data() + start;
  const bool stopped = iconv(converter, &from, &unread, &to, &room) == std::string::npos;
  const bool valid = !stopped || (errno == EINVAL && !is_last);  // EINVAL: the last character is incomplete
  // Some encodings hold a letter back, in case an accent follows.
  if (is_last) iconv(converter, nullptr, nullptr, &to, &room);
  text.resize(text.size() - room);
  bytes.erase(0, bytes.size() - unread);

  const std::size_t zero = first_utf16_nul(text, start);
  if (zero != std::string::npos) text.resize(zero);
  return valid && zero == std::string::npos;
}

std::string read_text_file(const std::filesystem::path& path) {
  std::string bytes = read_file(path), text;
  const ByteOrderMark mark = byte_order_mark(bytes);
  const std::string_view encoding = mark.bytes.empty() ? kUtf8 : mark.encoding;
  if (TextDecoder(encoding).decode(bytes.erase(0, mark.bytes.size()), true, text)) return text;
  reject(path, ':', line_ends(text) + 1, ": found bytes that are not ", encoding,
         " text; save the file as UTF-8");
}

}  // namespace lockstep::detail::inline libbase
