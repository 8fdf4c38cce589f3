#include "recipes/image_recipes.h"

#include <algorithm>
#include <cmath>

#include "lockstep/detail/text.h"
#include "types/gan_architectures.h"

namespace lockstep::detail::inline libjobs {
namespace {

constexpr std::int64_t kLargestSide = 64;  // what a few cores learn in minutes

/// The images' own size, or else kLargestSide pixels on the shorter side and at most twice that on the
/// longer.
std::string size_for(const ImageSurvey& images) {
  constexpr double kMultiple = 16;
  const std::int64_t shorter = std::min(images.height, images.width);
  const auto fitted = [&](std::int64_t side) {
    if (shorter <= kLargestSide) return std::min(side, 2 * shorter);
    const double scaled = static_cast<double>(side * kLargestSide) / static_cast<double>(shorter);
    return std::min(static_cast<std::int64_t>(std::round(scaled / kMultiple) * kMultiple), 2 * kLargestSide);
  };
  const std::int64_t height = fitted(images.height), width = fitted(images.width);
  return height == width ? cat(height) : cat('[', height, ", ", width, ']');
}

bool are_photographs(const ImageSurvey& images) {
  constexpr std::int64_t kSmallestForBackbone = 48;
  return !images.is_drawn && std::min(images.height, images.width) >= kSmallestForBackbone;
}

std::string described(const ImageSurvey& images) {
  return cat(counted(images.rows,
                     cat(images.is_grey ? "grey " : "", are_photographs(images) ? "photograph" : "picture")),
             " of ", images.height, " by ", images.width, " pixels",
             images.has_captions  ? " with captions"
             : images.classes > 1 ? cat(" in ", images.classes, " classes")
                                  : "");
}

std::string flips(const ImageSurvey& images) {
  return are_photographs(images) && !images.names_sides ? ", random_flip: true" : "";
}

double holdout_for(const ImageSurvey& images) { return images.rows >= 20 ? 0.1 : 0; }

/// Adam for each network, at rates that fall to 0 at the last step.
std::string two_optimizers(const char* generator, const char* discriminator, const char* betas,
                           std::int64_t steps) {
  return cat("optimizer:\n  generator:\n    <<: &adam {type: adam, ", betas, "}\n    learning_rate:\n",
             "      # More steps give better pictures. train.steps follows this number.\n",
             "      <<: &decay {type: polynomial_decay, decay_steps: &steps ", steps,
             ", end_learning_rate: 0, power: 0.5}\n      initial_learning_rate: ", generator,
             "\n  discriminator:\n    <<: *adam\n    learning_rate: {<<: *decay, initial_learning_rate: ",
             discriminator, "}\n");
}

std::string gan_run(std::int64_t batch_size) {
  return cat("train: {batch_size: ", batch_size, ", steps: *steps}\n",
             "eval:\n  feature_extractor: {model: facebook/dinov2-small, image_size: 112}   # only `lockstep "
             "evaluate` downloads and "
             "runs it\n");
}

std::string gan_type_keys(const ImageSurvey& images, const std::string& size) {
  return cat("estimator:\n  type: ", images.has_captions ? "text_to_image_gan" : "gan",
             "\n  image_size: ", size, images.classes > 1 ? "\n  conditional: true\n" : "\n");
}

Recipe projected_recipe(const ImageSurvey& images) {
  const bool is_conditional = images.has_captions || images.classes > 1;
  // Many captions lie close together, so noise would blur their differences.
  constexpr std::int64_t kFewCaptions = 100;
  const bool has_few_captions = images.has_captions && images.distinct_captions <= kFewCaptions;
  return {.summary = cat("A FastGAN generator and a projected discriminator for ", described(images), '.'),
          .model = cat(gan_type_keys(images, size_for(images)),
                       images.has_captions
                           ? "  text_encoder: sentence-transformers/paraphrase-MiniLM-L3-v2   # for English\n"
                             "  caption_units: 32\n"
                           : "",
                       R"(  noise_size: 64
  generator: {architecture: fastgan, width: 16)",
                       has_few_captions ? ", condition_noise: 0.18" : "", R"(}
  discriminator: {architecture: projected, width: 32, augmentation: [translation]}
  loss: hinge
)",
                       is_conditional ? "  mismatch_weight: 0.2\n" : "", "  generator_average: 0.998\n\n",
                       two_optimizers("1e-3", "2e-3", "beta_1: 0, beta_2: 0.99", 8000)),
          .data_keys = flips(images),
          .run = gan_run(16)};
}

/// The keys for captions that each name one picture, as those of icons do, or else for a few that many share.
const char* word_keys(const ImageSurvey& images) {
  if (2 * images.distinct_captions > images.rows)
    return "  noise_size: 16\n  word_size: 96\n  caption_units: 96\n  mismatch_weight: 0.3\n  generator: "
           "{width: 32}\n";
  return "  noise_size: 32\n  word_size: 32\n  caption_units: 32\n  mismatch_weight: 0.1\n"
         "  generator: {architecture: dcgan, width: 32}\n";
}

Recipe spectral_recipe(const ImageSurvey& images) {
  constexpr std::int64_t kSmallSide = 45;
  const bool is_small = std::min(images.height, images.width) <= kSmallSide;
  const std::string size = !images.has_captions ? size_for(images) : is_small ? "32" : "64";
  return {
      .summary = cat("A convolutional GAN with spectral norm for ", described(images), '.'),
      .model = cat(gan_type_keys(images, size),
                   images.has_captions ? word_keys(images) : "  noise_size: 32\n  generator: {width: 32}\n",
                   "  discriminator: {width: 16, normalization: none, spectral_norm: true",
                   images.has_captions ? ", projection: true" : "",
                   "}\n  loss: hinge\n  generator_average: 0.997\n\n",
                   two_optimizers("1e-3", "2e-3", "beta_1: 0, beta_2: 0.99", 10'000)),
      .run = gan_run(is_small ? 64 : 32)};
}

}  // namespace

Recipe generator_recipe(const ImageSurvey& images) {
  Recipe recipe = are_photographs(images) ? projected_recipe(images) : spectral_recipe(images);
  if (images.is_grey && !images.has_captions) recipe.data_keys += ", channels: 1";
  return recipe;
}

Recipe image_to_image_recipe(const ImageSurvey& inputs, const ImageSurvey& targets) {
  return {
      .summary = cat("A U-Net and a patch discriminator for pairs of ", described(inputs), '.'),
      .model = cat(
          "estimator:\n  type: image_to_image_gan\n  image_size: ", size_for(targets),
          "\n  generator: {normalization: batch}\n  discriminator: {normalization: none, spectral_norm: true}"
          "\n  loss: hinge\n  l1_weight: 20   # more is closer to the targets, and duller\n\n",
          two_optimizers("1e-3", "1e-3", "beta_1: 0.5, beta_2: 0.99", 4000)),
      .data_keys = cat(flips(targets), inputs.is_grey ? ", channels: 1" : "",
                       targets.is_grey ? ", target_channels: 1" : ""),
      .run = "train: {batch_size: 8, steps: *steps}\n",
      .holdout = holdout_for(inputs)};
}

Recipe cycle_recipe(const ImageSurvey& inputs, const ImageSurvey& targets) {
  return {.summary = cat("A CycleGAN between ", described(inputs), " and ", targets.rows, " others."),
          .model = cat("estimator:\n  type: cycle_gan\n  image_size: ", size_for(inputs),
                       "\n  generator: {width: 16, levels: 3}\n  identity_weight: 1\n\n",
                       two_optimizers("1e-3", "1e-3", "beta_1: 0.5, beta_2: 0.99", 3000)),
          .data_keys = cat(flips(inputs), inputs.is_grey && targets.is_grey ? ", channels: 1" : ""),
          .run = "train: {batch_size: 4, steps: *steps}\n"};
}

Recipe backbone_recipe(const ImageSurvey& images) {
  constexpr std::int64_t kBatch = 32, kEpochs = 5, kFewestSteps = 100, kMostSteps = 10'000;
  const std::int64_t steps = std::clamp(kEpochs * images.rows / kBatch, kFewestSteps, kMostSteps);
  const char* losses = images.has_numbers
                           ? "  loss: mean_squared_error\n  metrics: [mean_absolute_error]\n"
                           : "  loss: sparse_categorical_crossentropy\n  metrics: [accuracy]\n";
  return {
      .summary = cat("A pretrained ResNet-18, fine-tuned on ", described(images), '.'),
      .model = cat("estimator:\n  type: model\n  layers:\n    - {type: pretrained, model: ", kDefaultBackbone,
                   "}\n    - {type: dropout, rate: 0.2}\n    - {type: dense, units: ",
                   images.has_numbers ? "1" : cat(images.classes, ", activation: softmax"), "}\n", losses,
                   "\noptimizer:\n  type: adamw\n  weight_decay: 0.05\n  learning_rate:\n"
                   "    {type: cosine_decay, initial_learning_rate: 0, warmup_target: 1e-3, warmup_steps: ",
                   steps / 10, ", decay_steps: &steps ", steps, "}\n"),
      .data_keys = flips(images),
      .run = cat("train: {batch_size: ", kBatch, ", steps: *steps}\n"),
      .holdout = holdout_for(images)};
}

}  // namespace lockstep::detail::inline libjobs
