// The jobs that `lockstep init` writes for images. Each follows from the survey alone.
#pragma once

#include <string>

#include "recipes/image_survey.h"

namespace lockstep::detail::inline libjobs {

/// A job without its `model_dir` and the paths of its data.
struct Recipe {
  std::string summary;    ///< a sentence for the job's first line, and for the log
  std::string model;      ///< the sections `estimator` and `optimizer`
  std::string data_keys;  ///< further keys of `data.train`, each after ", "
  std::string run;        ///< the sections `train` and `eval`
  double holdout = 0;     ///< for data without a part of its own to evaluate on
};

/// A `gan` or a `text_to_image_gan`.
Recipe generator_recipe(const ImageSurvey& images);
Recipe image_to_image_recipe(const ImageSurvey& inputs, const ImageSurvey& targets);
Recipe cycle_recipe(const ImageSurvey& inputs, const ImageSurvey& targets);
/// A pretrained network with a new head, for classes or quantities.
Recipe backbone_recipe(const ImageSurvey& images);

}  // namespace lockstep::detail::inline libjobs
