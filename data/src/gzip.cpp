#include "gzip.h"

#include <algorithm>

#include "lockstep/detail/text.h"

namespace lockstep::detail {
namespace {

constexpr std::string_view kMagic = "\x1F\x8B";
constexpr int kGzipWindowBits = 16 + MAX_WBITS;
constexpr std::int64_t kChunkBytes = 1 << 18;
constexpr std::int64_t kLikelyRatio = 8;  // few data files shrink more, so most are read without regrowing

}  // namespace

GzipReader::GzipReader(std::filesystem::path path)
    : file_(std::move(path)), compressed_(file_.head(kMagic.size()) == kMagic) {
  if (inflateInit2(&stream_, kGzipWindowBits) != Z_OK) fail(file_.path(), ": cannot start zlib");
}

GzipReader::~GzipReader() { inflateEnd(&stream_); }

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
  const int status = inflate(&stream_, Z_NO_FLUSH);
  if (status == Z_BUF_ERROR) {
    reject(file_.path(), ": the file is truncated: its gzip stream breaks off after ",
           counted(offset_, "byte"));
  }
  if (status == Z_DATA_ERROR) reject(file_.path(), ": the gzip stream is damaged: ", stream_.msg);
  if (status != Z_OK && status != Z_STREAM_END) fail(file_.path(), ": cannot decompress: ", zError(status));

  // A gzip file is one or more members, end to end.
  between_members_ = status == Z_STREAM_END;
  if (between_members_) inflateReset(&stream_);
  return into.size() - stream_.avail_out;
}

}  // namespace lockstep::detail
