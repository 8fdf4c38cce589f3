// What `lockstep init` finds out about a folder of images.
#pragma once

#include <cstdint>
#include <filesystem>

#include "lockstep/dataset.h"

namespace lockstep::detail::inline libjobs {

struct ImageSurvey {
  std::int64_t rows = 0;
  std::int64_t height = 0, width = 0;  ///< of the middle image by aspect and by size
  bool is_grey = false;
  bool is_drawn = false;  ///< whether much of it is flat colour, as in icons and unlike in photographs
  bool has_evaluation_split = false;
  bool has_captions = false;
  bool names_sides = false;  ///< whether a caption says left or right, which a flip would falsify
  std::int64_t distinct_captions = 0;
  std::int64_t classes = 0;
  bool has_numbers = false;  ///< labels that are quantities
};

/// It lists the folder, and decodes a few dozen images.
ImageSurvey survey_images(const std::filesystem::path& folder, data::Annotation annotation);
/// For a model that reads no captions or labels.
ImageSurvey without_annotations(const ImageSurvey& survey);

}  // namespace lockstep::detail::inline libjobs
