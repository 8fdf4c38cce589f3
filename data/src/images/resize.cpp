#include "images/resize.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace lockstep::detail::inline libdata {
namespace {

/// The run of input pixels that one output pixel averages.
struct Taps {
  std::int64_t first;
  std::vector<float> weights;
};

/// A triangle filter that maps the middle `count * scale` of `available` pixels to `count`. It widens as the
/// image shrinks, so that every input pixel has its say.
std::vector<Taps> triangle_taps(std::int64_t available, std::int64_t count, double scale) {
  const double margin = (static_cast<double>(available) - static_cast<double>(count) * scale) / 2;
  const double radius = std::max(scale, 1.0);
  std::vector<Taps> all;
  for (std::int64_t index = 0; index < count; ++index) {
    const double centre = margin + (static_cast<double>(index) + 0.5) * scale;
    Taps& taps = all.emplace_back(Taps{.first = std::max<std::int64_t>(std::llround(centre - radius), 0)});
    const std::int64_t end = std::min<std::int64_t>(std::llround(centre + radius), available);
    for (std::int64_t at = taps.first; at < end; ++at) {
      const double distance = std::abs(static_cast<double>(at) + 0.5 - centre);
      taps.weights.push_back(static_cast<float>(std::max(1 - distance / radius, 0.0)));
    }
    const auto total = static_cast<float>(std::accumulate(taps.weights.begin(), taps.weights.end(), 0.0));
    for (float& weight : taps.weights) weight /= total;
  }
  return all;
}

/// Resamples a sequence whose items are `width` floats each. `from` begins at the item `origin`.
void resample(const std::vector<Taps>& all, const float* from, std::int64_t origin, std::int64_t width,
              float* to) {
  for (const Taps& taps : all) {
    std::fill_n(to, width, 0.0F);
    const float* item = from + (taps.first - origin) * width;
    for (const float weight : taps.weights) {
      for (std::int64_t index = 0; index < width; ++index) to[index] += weight * item[index];
      item += width;
    }
    to += width;
  }
}

double ratio(std::int64_t a, std::int64_t b) { return static_cast<double>(a) / static_cast<double>(b); }

}  // namespace

void flatten_pixels(std::span<const Image::Pixel> pixels, std::int64_t channels, float* to) {
  for (const auto& [red, green, blue, alpha] : pixels) {
    const double opacity = alpha / Image::kFull;
    const auto on_white = [&](double level) {
      return static_cast<float>(level / Image::kFull * opacity + (1 - opacity));
    };
    if (channels == 1) {
      *to++ = on_white((299 * red + 587 * green + 114 * blue) / 1000.0);  // the luma of ITU-R BT.601
    } else {
      for (const std::uint16_t level : {red, green, blue}) *to++ = on_white(level);
    }
  }
}

void fit_image(const Image& image, ImageSize size, std::int64_t channels, std::span<float> out) {
  if (image.size == size) return flatten_pixels(image.pixels, channels, out.data());

  const auto [height, width] = image.size;
  const double scale = std::min(ratio(height, size.height), ratio(width, size.width));
  const std::vector<Taps> across = triangle_taps(width, size.width, scale);
  const std::vector<Taps> down = triangle_taps(height, size.height, scale);
  const std::int64_t top = down.front().first;
  const std::int64_t bottom = down.back().first + std::ssize(down.back().weights);

  const std::int64_t pitch = size.width * channels;
  std::vector<float> line(width * channels);
  std::vector<float> resized_rows((bottom - top) * pitch);
  for (std::int64_t row = top; row < bottom; ++row) {
    flatten_pixels(std::span(image.pixels).subspan(row * width, width), channels, line.data());
    resample(across, line.data(), 0, channels, &resized_rows[(row - top) * pitch]);
  }
  resample(down, resized_rows.data(), top, pitch, out.data());
  for (float& value : out) value = std::min(value, 1.0F);  // rounded weights may sum to just over 1
}

}  // namespace lockstep::detail::inline libdata
