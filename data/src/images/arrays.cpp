#include <algorithm>
#include <cmath>

#include "images/resize.h"
#include "lockstep/detail/images.h"
#include "lockstep/detail/text.h"
#include "lockstep/detail/view.h"

namespace lockstep::detail::inline libdata {
namespace {

/// [N, height, width, channels]
Dims with_channels(const Array& images) {
  Dims dims = images.dims();
  if (!is_image(std::span(dims).subspan(1)))
    reject("the model predicts arrays of shape ", dims, ", which are not pictures");
  dims.resize(4, 1);
  return dims;
}

std::uint16_t level_of(float value) {
  return value > 0 ? static_cast<std::uint16_t>(std::lround(std::min(value, 1.0F) * Image::kFull)) : 0;
}

}  // namespace

bool is_image(std::span<const std::int64_t> row) {
  return row.size() == 2 || (row.size() == 3 && (row[2] == 1 || row[2] == 3));
}

Array to_pixels(const Array& images) {
  Array pixels(DType::uint8, with_channels(images));
  const Array values = images.cast(DType::float32);
  std::ranges::transform(values.values<float>(), pixels.values<std::uint8_t>().begin(),
                         [](float value) { return convert<std::uint8_t>(std::round(value * 255)); });
  return pixels;
}

Array fit_images(const Array& images, std::int64_t height, std::int64_t width, std::int64_t channels) {
  const Dims dims = with_channels(images);
  Array given = images.cast(DType::float32);
  if (dims == Dims{dims[0], height, width, channels}) return given;

  Array fitted(DType::float32, {dims[0], height, width, channels});
  const std::int64_t size = height * width * channels;
  const std::int64_t to_next_colour = dims[3] == 3 ? 1 : 0;
  Image image{{dims[1], dims[2]}, std::vector<Image::Pixel>(dims[1] * dims[2])};
  const float* from = given.values<float>().data();
  for (std::int64_t index = 0; index < dims[0]; ++index) {
    for (Image::Pixel& pixel : image.pixels) {
      pixel = {level_of(from[0]), level_of(from[to_next_colour]), level_of(from[2 * to_next_colour]), 0xFFFF};
      from += dims[3];
    }
    fit_image(image, {height, width}, channels, fitted.values<float>().subspan(index * size, size));
  }
  return fitted;
}

}  // namespace lockstep::detail::inline libdata
