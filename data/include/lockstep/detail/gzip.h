#pragma once

#include <zlib.h>

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "lockstep/detail/input_file.h"
#include "lockstep/detail/spill_store.h"

namespace lockstep::detail::inline libdata {

/// The places in one gzip file from which decompression can start.
struct GzipIndex {
  struct Entry {
    std::int64_t position;    ///< in the decompressed bytes
    std::int64_t offset;      ///< of the next whole byte in the file
    int bits;                 ///< the unread bits in the byte before `offset`
    SpillStore::Span window;  ///< the last decompressed bytes, to which the next may refer
  };

  SpillStore* windows;
  std::int64_t spacing;  ///< the fewest decompressed bytes between two entries
  std::vector<Entry> entries;
};

/// Reads a file in order, decompressing it if it is gzip. It does not use zlib's gzread, which can miss that
/// the end of a stream is cut off.
class GzipReader {
 public:
  /// Starts at `position` of the decompressed bytes. That is quick within `index`, which reading extends.
  explicit GzipReader(std::filesystem::path path, GzipIndex* index = nullptr, std::int64_t position = 0);

  /// The next `count` bytes, or all that remain. Memory follows what the file holds, whatever `count` is.
  /// Rejects a gzip stream that is cut short or damaged; its checksum is met only by reading to the end.
  std::vector<std::byte> read(std::int64_t count);
  void require_unchanged() const { file_.require_unchanged(); }

 private:
  struct Stream : z_stream {
    Stream() : z_stream() {}
    Stream(const Stream&) = delete;
    Stream& operator=(const Stream&) = delete;
    ~Stream() { inflateEnd(this); }
  };

  void skip_to(std::int64_t position);
  void enter(const GzipIndex::Entry& entry);
  /// Fills the front of `into`, and returns how much of it.
  std::size_t inflate_some(std::span<std::byte> into);
  void start_next_member();
  void extend_index();
  bool at_end() const { return between_members_ && stream_.avail_in == 0 && offset_ == file_.size(); }

  InputFile file_;
  bool compressed_;
  GzipIndex* index_;
  std::int64_t offset_ = 0;    ///< of the end of `input_` in the file
  std::int64_t position_ = 0;  ///< in the decompressed bytes
  std::string input_;
  Stream stream_;
  bool between_members_ = false;
  bool entered_midway_ = false;  ///< if so, zlib has seen no header and will read no trailer
};

}  // namespace lockstep::detail::inline libdata
