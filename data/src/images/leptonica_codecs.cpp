#include <leptonica/allheaders.h>

#include <memory>

#include "images/codecs.h"
#include "lockstep/detail/text.h"

namespace lockstep::detail::inline libdata {
namespace {

struct PixDeleter {
  void operator()(Pix* pix) const { pixDestroy(&pix); }
};
using OwnedPix = std::unique_ptr<Pix, PixDeleter>;

/// Leptonica would print its own errors.
const l_uint8* quietly(std::string_view bytes) {
  [[maybe_unused]] static const bool is_quiet = (leptSetStderrHandler([](const char*) {}), true);
  return reinterpret_cast<const l_uint8*>(bytes.data());
}

Image image_of(const OwnedPix& stored, bool has_alpha) {
  Image image{.size = {pixGetHeight(stored.get()), pixGetWidth(stored.get())}};
  check_size(image.size);
  const OwnedPix pix(pixConvertTo32(stored.get()));
  if (!pix) reject("the file is damaged: its pixels do not fit its palette");
  image.pixels.reserve(image.size.height * image.size.width);
  for (int row = 0; row < image.size.height; ++row) {
    for (int column = 0; column < image.size.width; ++column) {
      l_uint32 value = 0;
      pixGetPixel(pix.get(), column, row, &value);
      const auto level = [&](int shift) { return to_16_bit(value >> shift); };
      image.pixels.push_back({level(L_RED_SHIFT), level(L_GREEN_SHIFT), level(L_BLUE_SHIFT),
                              has_alpha ? level(L_ALPHA_SHIFT) : to_16_bit(255)});
    }
  }
  return image;
}

}  // namespace

// Leptonica takes 16 bits of colour for grey. The fourth byte of 32 is unused in this kind of BMP.
Decoded decode_bmp(std::string_view bytes) {
  const OwnedPix pix(pixReadMemBmp(quietly(bytes), bytes.size()));
  if (!pix || pixGetDepth(pix.get()) == 16)
    reject(
        "the file is damaged, or a BMP that is compressed or has bit fields or 16 bits; convert it to PNG");
  return {image_of(pix, false)};
}

// Leptonica mixes up the bytes of 16-bit samples.
Decoded decode_netpbm(std::string_view bytes) {
  int width = 0, height = 0, bits = 0;
  if (readHeaderMemPnm(quietly(bytes), bytes.size(), &width, &height, nullptr, nullptr, &bits, nullptr) !=
          0 ||
      bits > 8)
    reject("the file is damaged, or a Netpbm file whose white is not 255; convert it to PNG");
  check_size({height, width});
  const OwnedPix pix(pixReadMemPnm(quietly(bytes), bytes.size()));
  if (!pix) reject("the file is truncated or damaged, or a rare kind of Netpbm; convert it to PNG");
  return {image_of(pix, pixGetSpp(pix.get()) == 4)};
}

}  // namespace lockstep::detail::inline libdata
