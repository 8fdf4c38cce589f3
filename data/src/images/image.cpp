#include "images/image.h"

#include <array>

#include "images/codecs.h"
#include "lockstep/detail/input_file.h"
#include "lockstep/detail/text.h"

namespace lockstep::detail::inline libdata {
namespace {

using namespace std::string_view_literals;

enum class Format : std::uint8_t { png, jpeg, webp };

constexpr std::size_t kSignatureBytes = 12;

struct Signature {
  std::size_t offset;
  std::string_view bytes;
  const char* format;
};

constexpr std::array<Signature, 6> kOtherFormats = {{{0, "GIF8", "GIF"},
                                                     {0, "BM", "BMP"},
                                                     {0, "II*\0"sv, "TIFF"},
                                                     {0, "MM\0*"sv, "TIFF"},
                                                     {4, "ftyp", "HEIF or AVIF"},
                                                     {0, "<", "HTML or SVG"}}};

Format format_of(const InputFile& file) {
  const std::string head = file.head(kSignatureBytes);
  const auto has = [&](std::size_t offset, std::string_view bytes) {
    return head.size() > offset && std::string_view(head).substr(offset).starts_with(bytes);
  };
  if (has(0, "\x89PNG\r\n\x1A\n")) return Format::png;
  if (has(0, "\xFF\xD8\xFF")) return Format::jpeg;
  if (has(0, "RIFF") && has(8, "WEBP")) return Format::webp;
  for (const auto& [offset, bytes, format] : kOtherFormats) {
    if (has(offset, bytes)) reject(file.path(), ": found ", format, ", expected PNG, JPEG or WebP");
  }
  if (head.size() < kSignatureBytes)
    reject(file.path(), ": the file is truncated: it ends before its format shows");
  reject(file.path(), ": not a PNG, JPEG or WebP file");
}

}  // namespace

void check_size(ImageSize size) {
  if (size.height == 0 || size.width == 0 || size.height > kMaxPixels / size.width)
    reject("found a picture ", size.width, " wide and ", size.height, " high, expected 1 to ", kMaxPixels,
           " pixels");
}

void probe_image(const InputFile& file) { format_of(file); }

Image read_image(const std::filesystem::path& path, std::int64_t least_side) {
  const InputFile file(path);
  probe_image(file);
  return decode_image(file, file.read(0, file.size()), least_side);
}

Image decode_image(const InputFile& file, const std::string& bytes, std::int64_t least_side) {
  const Format format = format_of(file);
  Decoded decoded = located(file.path().native(), [&] {
    return format == Format::png    ? decode_png(bytes)
           : format == Format::jpeg ? decode_jpeg(bytes, least_side)
                                    : decode_webp(bytes);
  });
  return apply_exif_orientation(std::move(decoded.image), decoded.exif);
}

}  // namespace lockstep::detail::inline libdata
