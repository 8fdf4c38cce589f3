// A picture, or a folder of them, for one input of a trained model. Both reject an input that is no picture.
#pragma once

#include <filesystem>
#include <vector>

#include "lockstep/dataset.h"

namespace lockstep::detail::inline libjobs {

/// The pictures are fitted to the input.
Dataset open_images(const std::filesystem::path& path, const data::Column& input);
std::vector<Dataset> open_images_at_own_sizes(const std::filesystem::path& path, const data::Column& input);

}  // namespace lockstep::detail::inline libjobs
