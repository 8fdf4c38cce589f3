#include "images/image.h"

#include <algorithm>
#include <array>

#include "images/codecs.h"
#include "lockstep/detail/input_file.h"
#include "lockstep/detail/text.h"

namespace lockstep::detail::inline libdata {
namespace {

using namespace std::string_view_literals;

constexpr std::size_t kSignatureBytes = 12;

struct ImageFormat {
  std::string_view signature;  ///< '?' stands for any byte
  const char* name;
  Decoded (*decode)(std::string_view bytes) = nullptr;  ///< null for one that is only recognised

  bool begins(std::string_view head) const {
    return std::ranges::equal(signature, head.substr(0, signature.size()),
                              [](char wanted, char found) { return wanted == '?' || wanted == found; });
  }
};

constexpr ImageFormat kJpeg{"\xFF\xD8\xFF", "JPEG",
                            [](std::string_view bytes) { return decode_jpeg(bytes, 0); }};
constexpr auto kImageFormats = std::to_array<ImageFormat>({{"\x89PNG\r\n\x1A\n", "PNG", decode_png},
                                                           kJpeg,
                                                           {"RIFF????WEBP", "WebP", decode_webp},
                                                           {"GIF8?a", "GIF", decode_gif},
                                                           {"BM????\0\0\0\0"sv, "BMP", decode_bmp},
                                                           {"II*\0"sv, "TIFF", decode_tiff},
                                                           {"MM\0*"sv, "TIFF", decode_tiff},
                                                           {"II+\0"sv, "TIFF", decode_tiff},
                                                           {"MM\0+"sv, "TIFF", decode_tiff},
                                                           {"????ftyphei", "HEIF"},
                                                           {"????ftypmif1", "HEIF"},
                                                           {"????ftypavi", "AVIF"},
                                                           {"????jP  ", "JPEG 2000"},
                                                           {"????JXL ", "JPEG XL"},
                                                           {"8BPS", "Photoshop's format"},
                                                           {"qoif", "QOI"},
                                                           {"v/1\1", "OpenEXR"}});
constexpr ImageFormat kNetpbm{"P?", "Netpbm", decode_netpbm};

const ImageFormat* find_format(std::string_view head) {
  const auto* found =
      std::ranges::find_if(kImageFormats, [&](const ImageFormat& format) { return format.begins(head); });
  return found != kImageFormats.end() ? found : nullptr;
}

const ImageFormat& format_of(const InputFile& file) {
  constexpr const char* kReadable = "PNG, JPEG, WebP, GIF, BMP, TIFF or PPM";
  const std::string head = file.head(kSignatureBytes);
  if (kNetpbm.begins(head) && head[1] >= '1' && head[1] <= '7') return kNetpbm;
  const ImageFormat* format = find_format(head);
  if (format != nullptr && format->decode != nullptr) return *format;
  if (format != nullptr || head.starts_with('<'))
    reject(file.path(), ": found ", format != nullptr ? format->name : "HTML or SVG", ", expected ",
           kReadable);
  if (head.size() < kSignatureBytes)
    reject(file.path(), ": the file is truncated: it ends before its format shows");
  reject(file.path(), ": not a ", kReadable, " file");
}

}  // namespace

void check_size(ImageSize size) {
  if (size.height == 0 || size.width == 0 || size.height > kMaxPixels / size.width)
    reject("found a picture ", size.width, " wide and ", size.height, " high, expected 1 to ", kMaxPixels,
           " pixels");
}

bool begins_like_image(const std::filesystem::path& path) {
  try {
    return find_format(InputFile(path).head(kSignatureBytes)) != nullptr;
  } catch (const InputError&) {
    return false;  // it is empty, or no file to read
  }
}

void probe_image(const InputFile& file) { format_of(file); }

Image read_image(const std::filesystem::path& path, std::int64_t least_side) {
  const InputFile file(path);
  probe_image(file);
  return decode_image(file, file.read(0, file.size()), least_side);
}

Image decode_image(const InputFile& file, const std::string& bytes, std::int64_t least_side) {
  const ImageFormat& format = format_of(file);
  return upright(located(file.path().native(), [&] {
    return format.signature == kJpeg.signature ? decode_jpeg(bytes, least_side) : format.decode(bytes);
  }));
}

}  // namespace lockstep::detail::inline libdata
