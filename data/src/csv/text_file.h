// A text file in any encoding, plain or gzip, as UTF-8.
#pragma once

#include <iconv.h>

#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "gzip.h"

namespace lockstep::detail {

/// What is known of a file. It holds no descriptor, so that a table may have any number of files. Offsets
/// count the bytes of the UTF-8 text.
class TextFile {
 public:
  /// Without an `encoding`, a byte order mark decides, and then the first character outside ASCII: UTF-8 if
  /// it is valid as such, else Windows-1252.
  TextFile(std::filesystem::path path, std::string encoding, SpillStore& spill, std::int64_t chunk_bytes);

  const std::filesystem::path& path() const { return path_; }
  bool guessed_windows_1252() const { return guessed_windows_1252_; }

 private:
  friend class TextReader;

  /// The same place in the text and in the stored bytes.
  struct Mark {
    std::int64_t text, stored;
  };

  std::filesystem::path path_;
  std::string encoding_;  ///< empty while all has been ASCII
  bool guessed_windows_1252_ = false;
  std::int64_t chunk_bytes_;
  std::vector<Mark> marks_;
  GzipIndex index_;
};

/// Whether a file has a byte order mark, or is valid UTF-8 throughout.
bool is_unicode(const std::filesystem::path& path);

class TextReader {
 public:
  /// Starts at 0, or at an offset that an earlier reader has reached.
  TextReader(TextFile& file, std::int64_t offset);

  /// Appends some more of the text. False at its end, or at bytes that are no text.
  bool append_to(std::string& text);
  /// What is wrong with those bytes. Empty at the end of a sound file.
  const std::string& fault() const { return fault_; }

 private:
  struct CloseConverter {
    void operator()(void* converter) const { iconv_close(static_cast<iconv_t>(converter)); }
  };

  void decode(std::string& text, bool is_last);
  /// Takes the whole characters at the front of `stored_`. False if it stops at an invalid one.
  bool convert(const std::string& encoding, std::string& text);

  TextFile& file_;
  TextFile::Mark next_;  ///< the place of `stored_`
  std::int64_t first_wanted_;
  GzipReader bytes_;
  std::string stored_;  ///< read, but not yet decoded
  std::string fault_;
  std::string converter_encoding_;
  std::unique_ptr<void, CloseConverter> converter_;
};

}  // namespace lockstep::detail
