#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "lockstep/array.h"
#include "lockstep/dataset.h"

namespace lockstep {

class Communicator;

struct WriteImagesOptions {
  /// The values of black and white; others are clipped. The default is 0 to 255 for uint8 and else 0 to 1,
  /// and then values that do not suit it are refused.
  std::optional<data::PixelRange> range = {};
  /// For a grid: the texts above its blocks, which share the images equally and in order.
  std::vector<std::string> labels = {};
  /// Rank 0 of these ranks writes. The default is world().
  std::shared_ptr<Communicator> communicator = {};
};

/// Writes one image or a grid of several as a .png file, or numbered images into a new or empty folder.
/// `images` is [height, width] or [height, width, 1 or 3], or has a batch axis before those. Only rank 0
/// writes, and no rank waits for another, so a hook may call it.
void write_images(const Array& images, const std::filesystem::path& output,
                  const WriteImagesOptions& options = {});

}  // namespace lockstep
