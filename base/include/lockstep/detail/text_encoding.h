// Bytes as text. They are UTF-8, unless a byte order mark or a given encoding says otherwise.
#pragma once

#include <filesystem>
#include <memory>
#include <string>
#include <string_view>

namespace lockstep::detail::inline libbase {

inline constexpr std::string_view kUtf8 = "UTF-8";

struct ByteOrderMark {
  std::string_view bytes, encoding;
};

/// The mark at the start of a file. Both fields are empty if there is none.
ByteOrderMark byte_order_mark(std::string_view head);

/// Converts a stream of bytes to UTF-8.
class TextDecoder {
 public:
  /// Takes one of iconv's names, and rejects any other.
  explicit TextDecoder(std::string_view encoding);

  /// Moves the whole characters at the front of `bytes` to the end of `text`. Returns false if it stops at
  /// bytes that are no text, which includes an incomplete character at the end of the last bytes.
  bool decode(std::string& bytes, bool is_last, std::string& text);

 private:
  struct Close {
    void operator()(void* converter) const;
  };

  std::unique_ptr<void, Close> converter_;
};

/// A whole file or pipe as UTF-8, without its byte order mark. Rejects bytes that are no text, by their line.
std::string read_text_file(const std::filesystem::path& path);

}  // namespace lockstep::detail::inline libbase
