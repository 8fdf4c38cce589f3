#include "csv/text_file.h"

#include <algorithm>
#include <array>
#include <cerrno>

#include "csv/cell_text.h"
#include "lockstep/detail/text.h"

namespace lockstep::detail {
namespace {

using namespace std::string_view_literals;

constexpr std::int64_t kHeadBytes = 256;
constexpr std::int64_t kChunksPerGzipEntry = 8;
constexpr const char* kUtf8 = "UTF-8";
constexpr const char* kWindows1252 = "WINDOWS-1252";

struct Signature {
  std::string_view bytes, name;
};

constexpr std::array<Signature, 5> kByteOrderMarks = {{{"\xFF\xFE\0\0"sv, "UTF-32LE"},
                                                       {"\0\0\xFE\xFF"sv, "UTF-32BE"},
                                                       {"\xFF\xFE", "UTF-16LE"},
                                                       {"\xFE\xFF", "UTF-16BE"},
                                                       {"\xEF\xBB\xBF", kUtf8}}};

constexpr std::array<Signature, 7> kOtherFormats = {{{"PK\3\4", "a zip archive or an Excel workbook"},
                                                     {"\xD0\xCF\x11\xE0", "an Excel workbook"},
                                                     {"PAR1\x15", "a Parquet file"},
                                                     {"BZh91AY&SY", "a bzip2 file"},
                                                     {"\xFD\x37zXZ", "an xz file"},
                                                     {"\x28\xB5\x2F\xFD", "a Zstandard file"},
                                                     {"\x93NUMPY", "a NumPy file"}}};

const Signature* find_signature(std::span<const Signature> known, std::string_view head) {
  const auto found =
      std::ranges::find_if(known, [&](const Signature& s) { return head.starts_with(s.bytes); });
  return found == known.end() ? nullptr : &*found;
}

std::string_view as_text(const std::vector<std::byte>& bytes) {
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

/// Has no early exit, so that it is vectorised.
bool all_ascii(std::string_view bytes) {
  unsigned char bits = 0;
  for (const char c : bytes) bits |= static_cast<unsigned char>(c);
  return bits < 0x80;
}

/// UTF-16 without a mark shows in the zeros of its ASCII characters.
std::string unmarked_utf16(std::string_view head) {
  std::array<std::size_t, 2> zeros = {};
  for (std::size_t at = 0; at < head.size(); ++at) zeros[at % 2] += head[at] == 0 ? 1 : 0;
  const auto dominates = [&](int side) {
    return zeros[side] * 4 > head.size() && zeros[side] > 8 * zeros[1 - side];
  };
  if (dominates(0)) return "UTF-16BE";
  return dominates(1) ? "UTF-16LE" : "";
}

/// Nearly any bytes are valid Windows-1252. But Western text has no long runs of accented letters, as other
/// scripts would give, nor the pairs that UTF-8 gives. Returns the length before the first such place.
std::size_t western_prefix(std::string_view bytes) {
  for (std::size_t at = 0, run = 0; at < bytes.size(); ++at) {
    run = is_ascii(bytes[at]) || bytes[at] == '\xA0' ? 0 : run + 1;
    const bool utf8_pair = run > 1 && bytes[at - 1] == '\xC3' && (bytes[at] & 0xC0) == 0x80;
    if (run == 5 || utf8_pair) return at + 1 - run;
  }
  return bytes.size();
}

}  // namespace

TextFile::TextFile(std::filesystem::path path, std::string encoding, SpillStore& spill,
                   std::int64_t chunk_bytes)
    : path_(std::move(path)),
      encoding_(std::move(encoding)),
      chunk_bytes_(chunk_bytes),
      marks_{{0, 0}},
      index_{.windows = &spill, .spacing = kChunksPerGzipEntry * chunk_bytes} {
  const std::string head(as_text(GzipReader(path_).read(kHeadBytes)));
  if (const Signature* other = find_signature(kOtherFormats, head)) {
    reject(path_, ": found ", other->name, ", expected CSV text, plain or gzip");
  }
  if (const Signature* mark = find_signature(kByteOrderMarks, head)) {
    encoding_ = mark->name;
    marks_.front().stored = std::ssize(mark->bytes);
  } else if (encoding_.empty()) {
    encoding_ = unmarked_utf16(head);
  }
}

bool is_unicode(const std::filesystem::path& path) {
  constexpr std::int64_t kChunkBytes = 1 << 16;
  SpillStore spill(kChunkBytes << 7);
  TextFile file(path, kUtf8, spill, kChunkBytes);
  TextReader reader(file, 0);
  for (std::string text; reader.append_to(text);) text.clear();
  return reader.fault().empty();
}

TextReader::TextReader(TextFile& file, std::int64_t offset)
    : file_(file),
      next_(*std::prev(std::ranges::upper_bound(file.marks_, offset, {}, &TextFile::Mark::text))),
      first_wanted_(offset),
      bytes_(file.path_, &file.index_, next_.stored) {}

bool TextReader::append_to(std::string& text) {
  const std::int64_t start = std::ssize(text);
  while (std::ssize(text) == start && fault_.empty()) {
    const std::vector<std::byte> chunk = bytes_.read(file_.chunk_bytes_);
    if (chunk.empty() && stored_.empty()) break;
    stored_ += as_text(chunk);
    const std::int64_t waiting = std::ssize(stored_);
    decode(text, chunk.empty());

    const std::int64_t decoded = std::ssize(text) - start;
    text.erase(start, std::clamp<std::int64_t>(first_wanted_ - next_.text, 0, decoded));
    next_ = {next_.text + decoded, next_.stored + waiting - std::ssize(stored_)};
    if (next_.text > file_.marks_.back().text) file_.marks_.push_back(next_);
  }
  return std::ssize(text) > start;
}

void TextReader::decode(std::string& text, bool is_last) {
  std::string& encoding = file_.encoding_;
  const bool extends_ascii = encoding.empty() || encoding == kUtf8 || file_.guessed_windows_1252_;
  if (extends_ascii && all_ascii(stored_)) {
    text += stored_;
    stored_.clear();
    return;
  }
  const auto converts = [&](const std::string& from) {
    return convert(from, text) && (!is_last || stored_.empty());
  };
  if (encoding.empty()) {
    const std::size_t start = text.size();
    const bool valid = converts(kUtf8);
    if (!all_ascii(std::string_view(text).substr(start))) encoding = kUtf8;
    if (valid) return;
    file_.guessed_windows_1252_ = encoding.empty();
    if (encoding.empty()) encoding = kWindows1252;
  }
  const std::size_t sound = file_.guessed_windows_1252_ ? western_prefix(stored_) : stored_.size();
  const bool whole = sound == stored_.size();
  stored_.resize(sound);
  if (converts(encoding) && whole) return;
  fault_ = cat("found bytes that are not ",
               file_.guessed_windows_1252_ ? "UTF-8 or Western Windows-1252" : encoding,
               " text; save the file as UTF-8, or set `encoding` to the one it has, such as windows-1251");
}

bool TextReader::convert(const std::string& encoding, std::string& text) {
  if (encoding != converter_encoding_) {
    auto* const opened = iconv_open(kUtf8, encoding.c_str());
    if (reinterpret_cast<std::intptr_t>(opened) == -1) {
      reject(file_.path_, ": the encoding '", encoding, "' is unknown; `iconv -l` lists the names");
    }
    converter_.reset(opened);
    converter_encoding_ = encoding;
  }
  constexpr std::size_t kMostGrowth = 4;
  const std::size_t start = text.size();
  std::size_t unread = stored_.size();
  std::size_t room = unread * kMostGrowth;
  text.resize(start + room);
  char* from = stored_.data();
  char* to = text.data() + start;
  const bool stopped =
      iconv(static_cast<iconv_t>(converter_.get()), &from, &unread, &to, &room) == std::string::npos;
  const bool valid = !stopped || errno == EINVAL;  // which means that the last character is incomplete
  text.resize(text.size() - room);
  stored_.erase(0, stored_.size() - unread);
  return valid;
}

}  // namespace lockstep::detail
