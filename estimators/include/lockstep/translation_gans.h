// GANs from one image to another. The data has the features `input` and `target`, both images in [0, 1].
#pragma once

#include <optional>

#include "lockstep/gan_networks.h"

namespace lockstep {

struct TranslationOptions {
  gan::TranslatorFn generator = gan::unet();
  DiscriminatorFn discriminator = gan::patch_discriminator();
  Optimizer generator_optimizer = optimizers::adam({.learning_rate = 2e-4, .beta_1 = 0.5});
  Optimizer discriminator_optimizer = optimizers::adam({.learning_rate = 2e-4, .beta_1 = 0.5});
  gan::Loss loss = gan::Loss::least_squares;
  double generator_average = 0.99;  ///< as in GanOptions
  /// Their `real` is the target, `generated` is made of the input, and the input is the one condition.
  std::vector<LossTerm> loss_terms = {};
  FeatureExtractor feature_extractor = {};
};

struct ImageToImageOptions {
  TranslationOptions gan = {};
  double l1_weight = 100;  ///< of the mean absolute error, on pixels in [-1, 1]
  double perceptual_weight = 0;
  std::optional<Pretrained> perceptual_network = {};  ///< for gan::perceptual_distance()
};

/// pix2pix (Isola et al. 2017), on pairs such as those of data::image_pairs(). It predicts `target`.
class ImageToImageGan : public Estimator {
 public:
  ImageToImageGan(const ImageToImageOptions& options, const RunConfig& config);
};

struct CycleGanOptions {
  TranslationOptions gan = {};
  double cycle_weight = 10;    ///< of the mean absolute error after a translation there and back
  double identity_weight = 5;  ///< of what a generator changes in an image that it should leave alone
};

/// CycleGAN (Zhu et al. 2017), on unpaired images such as those of data::zip_unpaired(). From `input` it
/// predicts `forward`, which looks like the targets, and `backward`, which looks like the training inputs.
class CycleGan : public Estimator {
 public:
  CycleGan(const CycleGanOptions& options, const RunConfig& config);
};

/// As sample_grids(), for these two. It draws `count` inputs, each beside what became of it and its target.
std::shared_ptr<Hook> translation_grids(const Dataset& dataset, const SampleGridOptions& options = {});

}  // namespace lockstep
