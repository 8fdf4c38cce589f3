// Pillow's resizing of 8-bit images, to the last bit: one axis after the other, in fixed point, and rounded
// after each pass.

#include <algorithm>
#include <cmath>
#include <numeric>

#include "images/resize.h"

namespace lockstep::detail::inline libdata {
namespace {

constexpr int kFractionBits = 22;

struct FixedTaps {
  std::int64_t first;
  std::vector<std::int32_t> weights;
};

double pillow_filter(double distance, bool bicubic) {
  if (!bicubic) return std::max(1 - distance, 0.0);
  if (distance < 1) return (1.5 * distance - 2.5) * distance * distance + 1;
  return distance < 2 ? (((distance - 5) * distance + 8) * distance - 4) * -0.5 : 0;
}

/// The taps of the middle `kept` pixels of a line of `length` that becomes `resized`.
std::vector<FixedTaps> fixed_taps(std::int64_t length, std::int64_t resized, std::int64_t kept,
                                  const data::ImageFit& fit) {
  const double scale = static_cast<double>(length) / static_cast<double>(resized);
  const double stretch = std::max(scale, 1.0), radius = (fit.bicubic ? 2 : 1) * stretch;
  const double margin = static_cast<double>(resized - kept) / 2;
  const double skipped = fit.rounds_margin ? std::nearbyint(margin) : std::floor(margin);
  std::vector<FixedTaps> all(kept);
  for (std::int64_t index = 0; index < kept; ++index) {
    const double centre = (skipped + static_cast<double>(index) + 0.5) * scale;
    const auto first = std::clamp<std::int64_t>(std::llround(centre - radius), 0, length - 1);
    const auto end = std::clamp<std::int64_t>(std::llround(centre + radius), first + 1, length);
    std::vector<double> weights;
    for (std::int64_t at = first; at < end; ++at)
      weights.push_back(
          pillow_filter(std::abs((static_cast<double>(at) - centre + 0.5) * (1 / stretch)), fit.bicubic));
    const double total = std::accumulate(weights.begin(), weights.end(), 0.0);
    all[index].first = first;
    for (const double weight : weights)
      all[index].weights.push_back(
          static_cast<std::int32_t>(std::lround(weight / total * (1 << kFractionBits))));
  }
  return all;
}

/// Resamples a sequence whose items are `width` bytes each. `from` begins at the item `origin`.
void resample_bytes(const std::vector<FixedTaps>& all, const std::uint8_t* from, std::int64_t origin,
                    std::int64_t width, std::uint8_t* to) {
  for (const FixedTaps& taps : all) {
    for (std::int64_t index = 0; index < width; ++index) {
      std::int32_t sum = 1 << (kFractionBits - 1);
      for (std::int64_t at = (taps.first - origin) * width + index; const std::int32_t weight : taps.weights)
        sum += weight * from[std::exchange(at, at + width)];
      *to++ = static_cast<std::uint8_t>(std::clamp(sum >> kFractionBits, 0, 255));
    }
  }
}

ImageSize size_before_crop(ImageSize original, ImageSize wanted, const data::ImageFit& fit) {
  if (fit.shorter_side == 0) return wanted;
  const std::int64_t shorter = std::min(original.height, original.width);
  return {std::max(fit.shorter_side * original.height / shorter, wanted.height),
          std::max(fit.shorter_side * original.width / shorter, wanted.width)};
}

}  // namespace

void fit_like_pillow(const Image& image, ImageSize size, std::int64_t channels, const data::ImageFit& fit,
                     std::span<float> out) {
  const auto [height, width] = image.size;
  const ImageSize resized = size_before_crop(image.size, size, fit);
  const std::vector<FixedTaps> across = fixed_taps(width, resized.width, size.width, fit);
  const std::vector<FixedTaps> down = fixed_taps(height, resized.height, size.height, fit);
  const std::int64_t top = down.front().first, bottom = down.back().first + std::ssize(down.back().weights);

  // The order shows in the rounding. This is how Pillow has chosen it since version 13.
  const bool down_first = height - resized.height > std::max<std::int64_t>(0, 2 * (width - resized.width));
  const std::int64_t given_pitch = width * channels, pitch = size.width * channels;
  std::vector<float> line(given_pitch);
  std::vector<std::uint8_t> given((bottom - top) * given_pitch), result(out.size());
  for (std::int64_t row = top; row < bottom; ++row) {
    flatten_pixels(std::span(image.pixels).subspan(row * width, width), channels, line.data());
    std::ranges::transform(line, &given[(row - top) * given_pitch],
                           [](float level) { return std::lrintf(level * 255); });
  }
  const auto resample_rows = [&](const std::vector<std::uint8_t>& from, std::vector<std::uint8_t>& to) {
    for (std::int64_t row = 0; row * pitch < std::ssize(to); ++row)
      resample_bytes(across, &from[row * given_pitch], 0, channels, &to[row * pitch]);
  };
  std::vector<std::uint8_t> halfway(down_first ? size.height * given_pitch : (bottom - top) * pitch);
  if (down_first) {
    resample_bytes(down, given.data(), top, given_pitch, halfway.data());
    resample_rows(halfway, result);
  } else {
    resample_rows(given, halfway);
    resample_bytes(down, halfway.data(), top, pitch, result.data());
  }
  std::ranges::transform(result, out.begin(),
                         [](std::uint8_t level) { return static_cast<float>(level) / 255; });
}

}  // namespace lockstep::detail::inline libdata
