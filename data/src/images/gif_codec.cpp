#include <gif_lib.h>

#include <algorithm>
#include <memory>

#include "images/codecs.h"
#include "lockstep/detail/text.h"

namespace lockstep::detail::inline libdata {
namespace {

[[noreturn]] void reject_gif() { reject("the file is truncated or damaged: it cannot be read as GIF"); }

void check_gif(int status) {
  if (status == GIF_ERROR) reject_gif();
}

int read_gif_bytes(GifFileType* gif, GifByteType* into, int count) {
  std::string_view& unread = *static_cast<std::string_view*>(gif->UserData);
  const std::size_t copied = unread.copy(reinterpret_cast<char*>(into), count);
  unread.remove_prefix(copied);
  return static_cast<int>(copied);
}

/// Reads up to the first frame's pixels, and returns the colour that is transparent in them.
int find_first_frame(GifFileType* gif) {
  GraphicsControlBlock control{.TransparentColor = NO_TRANSPARENT_COLOR};
  for (GifRecordType type = UNDEFINED_RECORD_TYPE;
       check_gif(DGifGetRecordType(gif, &type)), type != IMAGE_DESC_RECORD_TYPE;) {
    if (type != EXTENSION_RECORD_TYPE) reject_gif();
    int code = 0;
    GifByteType* block = nullptr;
    check_gif(DGifGetExtension(gif, &code, &block));
    if (code == GRAPHICS_EXT_FUNC_CODE && block != nullptr)
      check_gif(DGifExtensionToGCB(block[0], block + 1, &control));
    while (block != nullptr) check_gif(DGifGetExtensionNext(gif, &block));
  }
  check_gif(DGifGetImageDesc(gif));
  return control.TransparentColor;
}

/// The rows of a frame, in the order in which they are stored.
std::vector<int> stored_rows(const GifImageDesc& frame) {
  using Passes = std::vector<std::pair<int, int>>;
  std::vector<int> rows;
  for (const auto& [first, stride] :
       frame.Interlace ? Passes{{0, 8}, {4, 8}, {2, 4}, {1, 2}} : Passes{{0, 1}}) {
    for (int row = first; row < frame.Height; row += stride) rows.push_back(row);
  }
  return rows;
}

}  // namespace

Decoded decode_gif(std::string_view bytes) {
  const auto close = [](GifFileType* gif) { DGifCloseFile(gif, nullptr); };
  const std::unique_ptr<GifFileType, decltype(close)> gif(DGifOpen(&bytes, read_gif_bytes, nullptr));
  if (!gif) reject_gif();
  const int transparent = find_first_frame(gif.get());
  const GifImageDesc& frame = gif->Image;
  const ColorMapObject* palette = frame.ColorMap != nullptr ? frame.ColorMap : gif->SColorMap;
  if (palette == nullptr || frame.Width == 0 || frame.Height == 0) reject_gif();

  // A frame may cover only a part of the screen, whose rest is transparent.
  Image image{.size = {std::max(gif->SHeight, frame.Top + frame.Height),
                       std::max(gif->SWidth, frame.Left + frame.Width)}};
  check_size(image.size);
  image.pixels.resize(image.size.height * image.size.width);
  std::vector<GifPixelType> line(frame.Width);
  for (const int row : stored_rows(frame)) {
    check_gif(DGifGetLine(gif.get(), line.data(), frame.Width));
    Image::Pixel* pixel = &image.pixels[(frame.Top + row) * image.size.width + frame.Left];
    for (const GifPixelType index : line) {
      const GifColorType colour = index < palette->ColorCount ? palette->Colors[index] : GifColorType();
      *pixel++ = {to_16_bit(colour.Red), to_16_bit(colour.Green), to_16_bit(colour.Blue),
                  to_16_bit(index == transparent ? 0 : 255)};
    }
  }
  return {std::move(image)};
}

}  // namespace lockstep::detail::inline libdata
