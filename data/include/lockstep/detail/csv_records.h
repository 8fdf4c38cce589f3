// The syntax of RFC 4180, with any separator and line end, and with spaces around cells.
#pragma once

#include <cstdint>
#include <deque>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "lockstep/detail/text.h"
#include "lockstep/detail/text_file.h"

namespace lockstep::detail::inline libdata {

inline constexpr std::int64_t kMaxRecordBytes = 4 << 20;
inline constexpr std::int64_t kMaxColumns = 1 << 16;

struct TextPlace {
  std::int64_t offset = 0, line = 1;
};

/// One row of a CSV file. Its string views are valid until the next read.
struct Record {
  TextPlace place;
  std::string_view raw;                 ///< with its line end, if it has one
  std::vector<std::string_view> cells;  ///< unquoted and normalised

  bool is_blank() const;
};

/// A copy of a Record that owns its text.
struct OwnedRecord {
  OwnedRecord(const Record& record, bool follows_blank);
  Record view() const;
  /// The number of cells that are not empty.
  std::int64_t filled() const;

  TextPlace place;
  std::string raw;
  std::vector<std::string> cells;
  bool after_blank;  ///< whether a blank row comes right before it
};

template <class... Parts>
[[noreturn]] void reject_line(const TextFile& file, std::int64_t line, const Parts&... parts) {
  reject(file.path(), ": line ", line, ": ", parts...);
}

struct CsvSyntax {
  char separator = ',';  ///< a space stands for any run of spaces and tabs
  char quote = '"';      ///< or CsvOptions::kNoQuote
  /// Its cells keep their bytes, as the name of a file must, and its errors name no key, since it takes none.
  bool is_metadata = false;
};

class RecordReader {
 public:
  RecordReader(TextFile& file, CsvSyntax syntax, TextPlace start = {});

  /// Null at the end of the file.
  const Record* next();
  /// The next line, whatever its quotes, without its end.
  std::optional<std::string_view> next_line();
  /// The position of the next record or line.
  TextPlace place() const { return place_; }

 private:
  using Cursor = const char*;

  /// Each parsing step returns the end of what it read, or null if it needs more text.
  Cursor read_record();
  Cursor read_quoted(Cursor quote);
  Cursor past_line_end(Cursor at) const;

  Cursor skip_padding(Cursor at) const;
  bool ends_cell(char c) const { return c == separator_ || c == '\n' || c == '\r' || c == second_separator_; }
  void add_cell(std::string_view text, bool is_plain);
  std::string_view take(Cursor until, std::int64_t lines);
  const char* quote_advice() const {
    return is_metadata_ ? "" : "; if the file has no quoting, set `quote: none`";
  }
  void read_more();
  void check_length(Cursor until) const;
  Cursor begin() const { return buffer_.data() + taken_; }
  Cursor end() const { return buffer_.data() + buffer_.size(); }

  const TextFile& file_;
  TextReader text_;
  char separator_, second_separator_, quote_;
  bool is_metadata_;
  TextPlace place_;
  std::string buffer_;
  std::size_t taken_ = 0;
  bool at_end_ = false;

  Record record_;
  std::int64_t quoted_lines_ = 0;
  std::deque<std::string> rewritten_;  ///< the cells that are not in the buffer as they are
};

}  // namespace lockstep::detail::inline libdata
