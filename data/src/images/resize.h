#pragma once

#include <span>

#include "images/image.h"
#include "lockstep/dataset.h"

namespace lockstep::detail::inline libdata {

/// Writes an image as [size.height, size.width, channels] in [0, 1]: laid over white, made grey for one
/// channel, cropped about its centre to that aspect ratio, and resized with antialiasing.
void fit_image(const Image& image, ImageSize size, std::int64_t channels, std::span<float> out);
/// The same, but resized and cropped as `fit` says.
void fit_like_pillow(const Image& image, ImageSize size, std::int64_t channels, const data::ImageFit& fit,
                     std::span<float> out);

/// Writes pixels in [0, 1], laid over white and made grey for one channel.
void flatten_pixels(std::span<const Image::Pixel> pixels, std::int64_t channels, float* to);

}  // namespace lockstep::detail::inline libdata
