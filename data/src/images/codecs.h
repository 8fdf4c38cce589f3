// A decoder rejects a file's bytes without naming the file.
#pragma once

#include <string>
#include <string_view>

#include "images/image.h"

namespace lockstep::detail::inline libdata {

struct Decoded {
  Image image;       ///< as stored
  std::string exif;  ///< empty if the file has none
};

Decoded decode_png(std::string_view bytes);
Decoded decode_jpeg(std::string_view bytes, std::int64_t least_side);
/// Decodes only the first frame of an animation.
Decoded decode_webp(std::string_view bytes);

/// Rejects a size beyond the limit, which a decoder does before it takes memory for it.
void check_size(ImageSize size);

constexpr std::uint16_t to_16_bit(std::uint8_t level) { return level * 257; }

/// Rotates and flips an image as `exif` says. Unreadable EXIF data is ignored.
Image apply_exif_orientation(Image image, std::string_view exif);

}  // namespace lockstep::detail::inline libdata
