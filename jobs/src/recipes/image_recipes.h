// The jobs that `lockstep init` writes for images. Each follows from the survey alone.
#pragma once

#include "recipes/image_survey.h"
#include "recipes/recipe.h"

namespace lockstep::detail::inline libjobs {

/// A `gan` or a `text_to_image_gan`.
Recipe generator_recipe(const ImageSurvey& images);
Recipe image_to_image_recipe(const ImageSurvey& inputs, const ImageSurvey& targets);
Recipe cycle_recipe(const ImageSurvey& inputs, const ImageSurvey& targets);
/// A pretrained network with a new head, for classes or quantities.
Recipe backbone_recipe(const ImageSurvey& images);

}  // namespace lockstep::detail::inline libjobs
