// A text file in any encoding, plain or gzip, as UTF-8.
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "lockstep/detail/gzip.h"
#include "lockstep/detail/text_encoding.h"

namespace lockstep::detail::inline libdata {

/// What is known of a file. It holds no descriptor, so that a table may have any number of files. Offsets
/// count the bytes of the UTF-8 text.
class TextFile {
 public:
  /// A byte order mark overrules `encoding`. Without either, the text is UTF-8.
  TextFile(std::filesystem::path path, std::string_view encoding, SpillStore& spill,
           std::int64_t chunk_bytes);

  const std::filesystem::path& path() const { return path_; }
  const std::string& encoding() const { return encoding_; }
  /// The file's size and times before the first read.
  const FileStamp& stamp() const { return stamp_; }
  bool has_byte_order_mark() const { return marks_.front().stored > 0; }

 private:
  friend class TextReader;

  /// One position, as an offset in the UTF-8 text and in the stored bytes.
  struct Mark {
    std::int64_t text, stored;
  };

  std::filesystem::path path_;
  FileStamp stamp_;
  std::string encoding_;
  std::int64_t chunk_bytes_;
  std::vector<Mark> marks_;
  GzipIndex index_;
};

/// The first line that reads differently in UTF-8 and in the file's stated encoding. Empty if the file has a
/// byte order mark or is not valid UTF-8, since its encoding is then not in doubt.
std::optional<std::int64_t> first_ambiguous_line(const TextFile& file);

class TextReader {
 public:
  /// Starts at 0, or at an offset that an earlier reader has reached.
  TextReader(TextFile& file, std::int64_t offset);

  /// Appends some more of the text. False at its end, or at bytes that are no text.
  bool append_to(std::string& text);
  /// Why append_to() stopped at invalid bytes. Empty at the end of a valid file.
  const std::string& fault() const { return fault_; }

 private:
  void decode(std::string& text, bool is_last);

  TextFile& file_;
  TextFile::Mark next_;  ///< the place of `stored_`
  std::int64_t first_wanted_;
  GzipReader bytes_;
  TextDecoder decoder_;
  std::string stored_;  ///< read, but not yet decoded
  std::string fault_;
};

}  // namespace lockstep::detail::inline libdata
