// A decoder rejects a file's bytes without naming the file.
#pragma once

#include <string>
#include <string_view>

#include "pictures/picture.h"

namespace lockstep::detail::inline libdata {

struct Decoded {
  Picture picture;   ///< as stored
  std::string exif;  ///< empty if the file has none
};

Decoded decode_png(std::string_view bytes);
Decoded decode_jpeg(std::string_view bytes, std::int64_t least_side);
/// Of an animation, the first frame.
Decoded decode_webp(std::string_view bytes);

/// Rejects a size beyond the limit, which a decoder does before it takes memory for it.
void check_size(PictureSize size);

constexpr std::uint16_t to_16_bit(std::uint8_t level) { return level * 257; }

/// Turns a picture as the orientation in `exif` says. EXIF that cannot be read says nothing.
Picture apply_exif_orientation(Picture picture, std::string_view exif);

}  // namespace lockstep::detail::inline libdata
