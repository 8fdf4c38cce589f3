#include "lockstep/detail/gzip.h"

#include <algorithm>
#include <utility>

#include "lockstep/detail/text.h"

namespace lockstep::detail::inline libdata {
namespace {

constexpr std::string_view kMagic = "\x1F\x8B";
constexpr int kGzipWindowBits = 16 + MAX_WBITS;
// The fields of z_stream::data_type.
constexpr int kUnusedBits = 7, kInLastBlock = 64, kBetweenBlocks = 128;
constexpr std::int64_t kTrailerBytes = 8;
constexpr std::int64_t kChunkBytes = 1 << 18;
constexpr std::int64_t kLikelyRatio = 8;  // few data files shrink more, so most are read without regrowing

}  // namespace

GzipReader::GzipReader(std::filesystem::path path, GzipIndex* index, std::int64_t position)
    : file_(std::move(path)), compressed_(file_.head(kMagic.size()) == kMagic), index_(index) {
  if (!compressed_) {
    offset_ = std::min(position, file_.size());
    return;
  }
  if (inflateInit2(&stream_, kGzipWindowBits) != Z_OK) fail(file_.path(), ": cannot start zlib");
  skip_to(position);
}

void GzipReader::skip_to(std::int64_t position) {
  if (index_ != nullptr) {
    const auto after = std::ranges::upper_bound(index_->entries, position, {}, &GzipIndex::Entry::position);
    if (after != index_->entries.begin()) enter(*std::prev(after));
  }
  while (position_ < position && !at_end()) read(std::min(kChunkBytes, position - position_));
}

void GzipReader::enter(const GzipIndex::Entry& entry) {
  inflateReset2(&stream_, -MAX_WBITS);
  if (entry.bits > 0) {
    const auto shared_byte = static_cast<unsigned char>(file_.read(entry.offset - 1, 1).front());
    inflatePrime(&stream_, entry.bits, shared_byte >> (8 - entry.bits));
  }
  const std::string window = index_->windows->get(entry.window);
  inflateSetDictionary(&stream_, reinterpret_cast<const Bytef*>(window.data()), window.size());
  offset_ = entry.offset;
  position_ = entry.position;
  entered_midway_ = true;
}

std::vector<std::byte> GzipReader::read(std::int64_t count) {
  std::vector<std::byte> bytes;
  if (!compressed_) {
    bytes.resize(std::min(count, file_.size() - offset_));
    file_.read(offset_, bytes);
    offset_ += std::ssize(bytes);
    return bytes;
  }
  bytes.reserve(std::min(count, file_.size() * kLikelyRatio));
  while (std::ssize(bytes) < count && !at_end()) {
    const std::int64_t done = std::ssize(bytes);
    bytes.resize(std::min(count, done + kChunkBytes));
    bytes.resize(done + inflate_some(std::span(bytes).subspan(done)));
  }
  return bytes;
}

std::size_t GzipReader::inflate_some(std::span<std::byte> into) {
  if (stream_.avail_in == 0) {
    input_ = file_.read(offset_, std::min(kChunkBytes, file_.size() - offset_));
    offset_ += std::ssize(input_);
    stream_.next_in = reinterpret_cast<Bytef*>(input_.data());
    stream_.avail_in = input_.size();
  }
  stream_.next_out = reinterpret_cast<Bytef*>(into.data());
  stream_.avail_out = into.size();
  const int status = inflate(&stream_, index_ != nullptr ? Z_BLOCK : Z_NO_FLUSH);
  const bool between_blocks = (stream_.data_type & kBetweenBlocks) != 0;
  // The end of a block may take no new byte and give none, which zlib reports as no progress.
  if (status == Z_BUF_ERROR && !between_blocks) {
    reject(file_.path(), ": the file is truncated: its gzip stream breaks off after ",
           counted(offset_, "byte"));
  }
  if (status == Z_DATA_ERROR) reject(file_.path(), ": the gzip stream is damaged: ", stream_.msg);
  if (status < 0 && status != Z_BUF_ERROR) fail(file_.path(), ": cannot decompress: ", zError(status));

  const std::size_t count = into.size() - stream_.avail_out;
  position_ += static_cast<std::int64_t>(count);
  between_members_ = status == Z_STREAM_END;
  if (between_members_) {
    start_next_member();
  } else if (index_ != nullptr && between_blocks && (stream_.data_type & kInLastBlock) == 0) {
    extend_index();
  }
  return count;
}

// A gzip file is one or more members, end to end.
void GzipReader::start_next_member() {
  if (std::exchange(entered_midway_, false)) {
    offset_ = std::min(offset_ - std::exchange(stream_.avail_in, 0) + kTrailerBytes, file_.size());
  }
  inflateReset2(&stream_, kGzipWindowBits);
}

void GzipReader::extend_index() {
  std::vector<GzipIndex::Entry>& entries = index_->entries;
  if (position_ < (entries.empty() ? 0 : entries.back().position) + index_->spacing) return;
  std::string window(1 << MAX_WBITS, '\0');
  uInt size = 0;
  inflateGetDictionary(&stream_, reinterpret_cast<Bytef*>(window.data()), &size);
  window.resize(size);
  entries.push_back({.position = position_,
                     .offset = offset_ - stream_.avail_in,
                     .bits = stream_.data_type & kUnusedBits,
                     .window = index_->windows->put(window)});
}

}  // namespace lockstep::detail::inline libdata
