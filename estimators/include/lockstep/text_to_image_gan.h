#pragma once

#include <cstdint>
#include <optional>

#include "lockstep/gan_estimator.h"
#include "lockstep/ops.h"

namespace lockstep {

/// What makes one vector of a caption's word vectors.
enum class CaptionEncoder : std::uint8_t { mean, gru };

/// DCGAN's has an activation after every layer, and so learns more variety at small widths.
enum class GeneratorArchitecture : std::uint8_t { residual, dcgan };

struct TextToImageOptions {
  Size2d image_size = 64;       ///< the residual networks take 32, 64 or 128
  std::int64_t word_size = 64;  ///< of the word vectors that each network learns, if captions are text
  std::int64_t caption_units = 128;
  std::int64_t generator_width = 128;
  std::int64_t discriminator_width = 64;
  /// A braced value replaces these defaults.
  GanOptions gan = {.mismatch_weight = 0.5, .generator_average = 0.99};
  CaptionEncoder caption_encoder = CaptionEncoder::mean;
  Normalization generator_normalization = {};
  Normalization discriminator_normalization = {};
  /// Adds the product of the caption and the image's features to the logit (Miyato and Koyama 2018).
  bool projection = false;
  GeneratorArchitecture generator_architecture = GeneratorArchitecture::residual;
  /// A frozen sentence encoder, in place of the word vectors.
  std::optional<Pretrained> text_encoder = {};
  /// In place of the published networks, such as those of gan_networks.h. They get the caption as a vector.
  GeneratorFn generator = {};
  DiscriminatorFn discriminator = {};
};

/// The residual networks of Reed et al. (2016), on the features `image` ([height, width, 3] in [0, 1]) and
/// `caption` (text, or a precomputed embedding).
class TextToImageGan : public GanEstimator {
 public:
  TextToImageGan(const TextToImageOptions& options, const RunConfig& config);
};

}  // namespace lockstep
