#pragma once

#include <zlib.h>

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "input_file.h"

namespace lockstep::detail {

/// Reads a file from its start, decompressing it if it is gzip. It does not use zlib's gzread, which can
/// miss that the end of a stream is cut off.
class GzipReader {
 public:
  explicit GzipReader(std::filesystem::path path);
  GzipReader(const GzipReader&) = delete;
  GzipReader& operator=(const GzipReader&) = delete;
  ~GzipReader();

  /// The next `count` bytes, or all that remain. Memory follows what the file holds, whatever `count` is.
  /// Rejects a gzip stream that is cut short or damaged; its checksum is met only by reading to the end.
  std::vector<std::byte> read(std::int64_t count);

 private:
  /// Fills the front of `into`, and returns how much of it.
  std::size_t inflate_some(std::span<std::byte> into);
  bool at_end() const { return between_members_ && stream_.avail_in == 0 && offset_ == file_.size(); }

  InputFile file_;
  bool compressed_;
  std::int64_t offset_ = 0;
  std::string input_;
  z_stream stream_{};
  bool between_members_ = false;
};

}  // namespace lockstep::detail
