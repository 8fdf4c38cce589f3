#include <algorithm>
#include <cmath>

#include "lockstep/detail/pictures.h"
#include "lockstep/detail/text.h"
#include "lockstep/detail/view.h"
#include "pictures/resize.h"

namespace lockstep::detail::inline libdata {
namespace {

/// [N, height, width, channels]
Dims with_channels(const Array& pictures) {
  Dims dims = pictures.dims();
  if (!is_picture(std::span(dims).subspan(1)))
    reject("the model predicts arrays of shape ", dims, ", which are not pictures");
  dims.resize(4, 1);
  return dims;
}

std::uint16_t level_of(float value) {
  return value > 0 ? static_cast<std::uint16_t>(std::lround(std::min(value, 1.0F) * Picture::kFull)) : 0;
}

}  // namespace

bool is_picture(std::span<const std::int64_t> row) {
  return row.size() == 2 || (row.size() == 3 && (row[2] == 1 || row[2] == 3));
}

Array to_pixels(const Array& pictures) {
  Array pixels(DType::uint8, with_channels(pictures));
  const Array values = pictures.cast(DType::float32);
  std::ranges::transform(values.values<float>(), pixels.values<std::uint8_t>().begin(),
                         [](float value) { return convert<std::uint8_t>(std::round(value * 255)); });
  return pixels;
}

Array fit_pictures(const Array& pictures, std::int64_t height, std::int64_t width, std::int64_t channels) {
  const Dims dims = with_channels(pictures);
  Array given = pictures.cast(DType::float32);
  if (dims == Dims{dims[0], height, width, channels}) return given;

  Array fitted(DType::float32, {dims[0], height, width, channels});
  const std::int64_t size = height * width * channels;
  const std::int64_t to_next_colour = dims[3] == 3 ? 1 : 0;
  Picture picture{{dims[1], dims[2]}, std::vector<Picture::Pixel>(dims[1] * dims[2])};
  const float* from = given.values<float>().data();
  for (std::int64_t index = 0; index < dims[0]; ++index) {
    for (Picture::Pixel& pixel : picture.pixels) {
      pixel = {level_of(from[0]), level_of(from[to_next_colour]), level_of(from[2 * to_next_colour]), 0xFFFF};
      from += dims[3];
    }
    fit_picture(picture, {height, width}, channels, fitted.values<float>().subspan(index * size, size));
  }
  return fitted;
}

}  // namespace lockstep::detail::inline libdata
