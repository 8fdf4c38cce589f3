// The IDX format: two zero bytes, a type code, the number of dimensions, each dimension in four bytes, and
// then the values. Everything is big-endian.
#include <algorithm>
#include <optional>

#include "arrays/encoding.h"
#include "lockstep/detail/gzip.h"
#include "lockstep/detail/sources.h"
#include "lockstep/detail/text.h"
#include "lockstep/detail/transforms.h"
#include "pixels.h"

namespace lockstep::detail::inline libdata {
namespace {

namespace fs = std::filesystem;

struct IdxFile {
  Encoding encoding;
  Dims dims;
  std::vector<std::byte> stored;
};

std::optional<Encoding> encoding_of(char code) {
  using enum Encoding::Kind;
  switch (code) {
    case 0x08: return Encoding{unsigned_integer, 1, std::endian::big};
    case 0x09: return Encoding{signed_integer, 1, std::endian::big};
    case 0x0B: return Encoding{signed_integer, 2, std::endian::big};
    case 0x0C: return Encoding{signed_integer, 4, std::endian::big};
    case 0x0D: return Encoding{real, 4, std::endian::big};
    case 0x0E: return Encoding{real, 8, std::endian::big};
    default: return std::nullopt;
  }
}

IdxFile read_idx(const fs::path& path) {
  GzipReader reader(path);
  const auto next_word = [&] {
    const std::vector<std::byte> word = reader.read(4);
    if (word.size() < 4) reject(path, ": the file is truncated: it ends inside the IDX header");
    return std::string(reinterpret_cast<const char*>(word.data()), word.size());
  };

  const std::string magic = next_word();
  const std::optional<Encoding> encoding = encoding_of(magic[2]);
  if (magic[0] != 0 || magic[1] != 0 || !encoding) {
    reject(path, ": not an IDX file: expected it to begin with two zero bytes and a type code");
  }
  Dims dims(static_cast<unsigned char>(magic[3]));
  for (std::int64_t& dim : dims) dim = read_unsigned(next_word(), std::endian::big);

  const std::int64_t expected = located(path.string(), [&] { return encoding->stored_bytes(dims); });
  std::vector<std::byte> stored = reader.read(expected);
  if (std::ssize(stored) < expected) {
    reject(path, ": the file is truncated: found ", counted(std::ssize(stored), "byte"),
           " of values, expected ", expected, " for the shape ", dims);
  }
  if (!reader.read(1).empty()) {
    reject(path, ": found more than the ", counted(expected, "byte"), " of values expected for the shape ",
           dims);
  }
  reader.require_unchanged();
  return {*encoding, std::move(dims), std::move(stored)};
}

/// Keeps pixels as bytes: a quarter of the memory, and of the cache misses.
class PixelSource final : public ColumnSource {
 public:
  PixelSource(const fs::path& path, IdxFile file)
      : ColumnSource(path.string(), DType::float32, file.dims, data::PixelRange()),
        pixels_(std::move(file.stored)) {}

 private:
  void fill(Rows rows, Array& out) const override {
    const std::size_t width = pixels_.size() / this->rows();
    float* to = out.values<float>().data();
    for (std::size_t index = 0; index < rows.size(); ++index, to += width) {
      const std::int64_t upcoming = rows[std::min(index + 4, rows.size() - 1)];
      scale_pixels({&pixels_[rows[index] * width], width}, to, &pixels_[upcoming * width]);
    }
  }

  std::vector<std::byte> pixels_;
};

/// The values of a file as stored, in `dtype`.
SourcePtr value_source(const fs::path& path, const IdxFile& file, DType dtype) {
  Array values(file.encoding.dtype(), file.dims);
  std::ranges::copy(file.stored, values.bytes().begin());
  file.encoding.decode(values.bytes());
  const Dataset stored(std::make_shared<FiniteArraySource>(path.string(), std::move(values)));
  return with_dtype(stored, 0, dtype).source();
}

SourcePtr feature_source(const fs::path& path) {
  IdxFile file = read_idx(path);
  if (file.encoding.dtype() == DType::uint8) return std::make_shared<PixelSource>(path, std::move(file));
  return value_source(path, file, DType::float32);
}

}  // namespace
}  // namespace lockstep::detail::inline libdata

namespace lockstep::data {

Dataset idx(const std::filesystem::path& features, const std::filesystem::path& labels) {
  std::vector<detail::Part> parts = {{"image", detail::feature_source(features)}};
  if (!labels.empty()) {
    parts.push_back({"label", detail::value_source(labels, detail::read_idx(labels), DType::int32), true});
  }
  return Dataset(detail::join_columns(std::move(parts)));
}

}  // namespace lockstep::data
