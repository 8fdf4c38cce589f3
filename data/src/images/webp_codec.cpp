#include <webp/demux.h>

#include <memory>

#include "images/codecs.h"
#include "lockstep/detail/text.h"

namespace lockstep::detail::inline libdata {
namespace {

std::string exif_of(const WebPDemuxer* container) {
  WebPChunkIterator found{};
  if (WebPDemuxGetChunk(container, "EXIF", 1, &found) == 0) return {};
  std::string exif(reinterpret_cast<const char*>(found.chunk.bytes), found.chunk.size);
  WebPDemuxReleaseChunkIterator(&found);
  return exif;
}

[[noreturn]] void reject_broken() { reject("the file is truncated or damaged: it cannot be read as WebP"); }

}  // namespace

// The decoder of animations reads a still image as one frame, in RGBA.
Decoded decode_webp(std::string_view bytes) {
  const WebPData file{reinterpret_cast<const std::uint8_t*>(bytes.data()), bytes.size()};
  int width = 0, height = 0;
  if (WebPGetInfo(file.bytes, file.size, &width, &height) == 0) reject_broken();
  check_size({height, width});

  const std::unique_ptr<WebPAnimDecoder, decltype(&WebPAnimDecoderDelete)> decoder(
      WebPAnimDecoderNew(&file, nullptr), WebPAnimDecoderDelete);
  WebPAnimInfo canvas{};
  std::uint8_t* level = nullptr;
  int milliseconds = 0;
  if (!decoder || WebPAnimDecoderGetInfo(decoder.get(), &canvas) == 0 ||
      WebPAnimDecoderGetNext(decoder.get(), &level, &milliseconds) == 0)
    reject_broken();

  Image image{.size = {canvas.canvas_height, canvas.canvas_width}};
  image.pixels.resize(image.size.height * image.size.width);
  for (Image::Pixel& pixel : image.pixels) {
    pixel = {to_16_bit(level[0]), to_16_bit(level[1]), to_16_bit(level[2]), to_16_bit(level[3])};
    level += 4;
  }
  return {std::move(image), orientation_in(exif_of(WebPAnimDecoderGetDemuxer(decoder.get())))};
}

}  // namespace lockstep::detail::inline libdata
