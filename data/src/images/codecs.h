// A decoder rejects a file's bytes without naming the file.
#pragma once

#include <string>
#include <string_view>

#include "images/image.h"

namespace lockstep::detail::inline libdata {

struct Decoded {
  Image image;                    ///< as stored
  std::uint32_t orientation = 1;  ///< as EXIF numbers them
};

Decoded decode_png(std::string_view bytes);
Decoded decode_jpeg(std::string_view bytes, std::int64_t least_side);
/// These two decode only the first frame of an animation.
Decoded decode_webp(std::string_view bytes);
Decoded decode_gif(std::string_view bytes);
/// Decodes only the first page.
Decoded decode_tiff(std::string_view bytes);
Decoded decode_bmp(std::string_view bytes);
/// PPM, PGM, PBM and PAM.
Decoded decode_netpbm(std::string_view bytes);

/// Rejects a size beyond the limit, which a decoder does before it takes memory for it.
void check_size(ImageSize size);

constexpr std::uint16_t to_16_bit(std::uint8_t level) { return level * 257; }

/// Upright if the EXIF data is absent or unreadable.
std::uint32_t orientation_in(std::string_view exif);
Image upright(Decoded decoded);

}  // namespace lockstep::detail::inline libdata
