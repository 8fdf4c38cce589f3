#include "arrays/encoding.h"
#include "images/codecs.h"

namespace lockstep::detail::inline libdata {
namespace {

using namespace std::string_view_literals;

constexpr std::uint32_t kUpright = 1;

}  // namespace

/// EXIF is a TIFF file, whose first directory has the tag.
std::uint32_t orientation_in(std::string_view exif) {
  constexpr std::uint32_t kOrientationTag = 0x0112, kShortType = 3;
  constexpr std::size_t kEntryBytes = 12;
  if (constexpr auto kPrefix = "Exif\0\0"sv; exif.starts_with(kPrefix)) exif.remove_prefix(kPrefix.size());
  if (!exif.starts_with("II") && !exif.starts_with("MM")) return kUpright;
  const std::endian order = exif.starts_with("II") ? std::endian::little : std::endian::big;
  const auto number = [&](std::size_t offset, std::size_t bytes) {
    return offset + bytes <= exif.size() ? read_unsigned(exif.substr(offset, bytes), order) : 0;
  };
  const std::size_t directory = number(4, 4);
  for (std::size_t index = 0; index < number(directory, 2); ++index) {
    const std::size_t entry = directory + 2 + index * kEntryBytes;
    if (number(entry, 2) == kOrientationTag)
      return number(entry + 8, number(entry + 2, 2) == kShortType ? 2 : 4);
  }
  return kUpright;
}

Image upright(Decoded decoded) {
  const auto& [image, orientation] = decoded;
  if (orientation <= kUpright || orientation > 8) return std::move(decoded.image);
  // Which way the stored rows and columns are read.
  const bool transposes = orientation >= 5;
  const bool from_right = orientation == 2 || orientation == 3 || orientation == 7 || orientation == 8;
  const bool from_bottom = orientation == 3 || orientation == 4 || orientation == 6 || orientation == 7;

  const auto [height, width] = image.size;
  Image turned{.size = transposes ? ImageSize{width, height} : image.size};
  turned.pixels.reserve(image.pixels.size());
  for (std::int64_t y = 0; y < turned.size.height; ++y) {
    for (std::int64_t x = 0; x < turned.size.width; ++x) {
      const std::int64_t row = transposes ? x : y;
      const std::int64_t column = transposes ? y : x;
      turned.pixels.push_back(image.pixels[(from_bottom ? height - 1 - row : row) * width +
                                           (from_right ? width - 1 - column : column)]);
    }
  }
  return turned;
}

}  // namespace lockstep::detail::inline libdata
