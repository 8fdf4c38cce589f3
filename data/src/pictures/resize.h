#pragma once

#include <span>

#include "pictures/picture.h"

namespace lockstep::detail::inline libdata {

/// Writes a picture as [size.height, size.width, channels] in [0, 1]: laid over white, made grey for one
/// channel, cropped about its centre to that aspect ratio, and resized with antialiasing.
void fit_picture(const Picture& picture, PictureSize size, std::int64_t channels, std::span<float> out);

}  // namespace lockstep::detail::inline libdata
