#pragma once

#include <span>

#include "images/image.h"

namespace lockstep::detail::inline libdata {

/// Writes an image as [size.height, size.width, channels] in [0, 1]: laid over white, made grey for one
/// channel, cropped about its centre to that aspect ratio, and resized with antialiasing.
void fit_image(const Image& image, ImageSize size, std::int64_t channels, std::span<float> out);

}  // namespace lockstep::detail::inline libdata
