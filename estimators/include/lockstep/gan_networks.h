// Published networks for GANs on images, which they take and make in [-1, 1]. Conditions must be vectors of
// real numbers, as Dcgan and TextToImageGan make them of classes and captions.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "lockstep/gan_estimator.h"
#include "lockstep/ops.h"
#include "lockstep/pretrained.h"

namespace lockstep::gan {

struct FastGanOptions {
  Size2d image_size = 64;
  std::int64_t channels = 3;
  std::int64_t width = 16;  ///< the maps have 16, 8, 4, 2 and then 1 times as many channels
  std::int64_t blocks = 1;  ///< the convolutions at each size
  Normalization normalization = {};
  /// Scales and shifts every map by a function of the noise and the conditions, as DF-GAN does.
  bool modulation = true;
  std::int64_t condition_units = 64;
  /// The deviation of noise on each number of the conditions in training. The discriminator gets them clean,
  /// so the generator learns to take a new condition for the nearest that it knows.
  double condition_noise = 0;
};
/// The generator of Liu et al. (2021).
GeneratorFn fastgan_generator(const FastGanOptions& options);

struct ProjectedOptions {
  /// The backbone's maps, from the finest on. The default is four of its stages.
  std::vector<std::string> outputs = {};
  /// The shorter side of the images as the backbone gets them; 0 leaves them as they are.
  std::int64_t backbone_size = 0;
  std::int64_t width = 32;  ///< the heads have up to 4 times as many channels
  Normalization normalization = {};
  /// Puts the published frozen, random mixtures of channels and scales between the maps and the heads.
  bool mixing = false;
  bool spectral_norm = false;  ///< of the heads; leave GanOptions::discriminator_spectral_norm off
  std::int64_t condition_units = 64;
};
/// The discriminator of Sauer et al. (2021): a small head on each of a frozen backbone's maps, and
/// one on the pixels. It gives a logit for each patch of each head.
DiscriminatorFn projected_discriminator(const Pretrained& backbone, const ProjectedOptions& options = {});

struct R3GanOptions {
  Size2d image_size = 64;
  std::int64_t channels = 3;
  std::int64_t width = 64;  ///< the channels of the four smallest sizes; each larger one has half as many
  std::int64_t blocks = 1;  ///< at each size
  std::int64_t condition_units = 64;
};
/// The networks of Huang et al. (2024), for Loss::paired_relativistic with both R1 and R2.
GeneratorFn r3gan_generator(const R3GanOptions& options);
DiscriminatorFn r3gan_discriminator(const R3GanOptions& options);

/// From images of any size to others of that size, with `channels` channels.
using TranslatorFn = std::function<Tensor(const Scope& scope, const Tensor& images, std::int64_t channels)>;

struct TranslatorOptions {
  std::int64_t width = 32;  ///< the channels at half the size
  std::int64_t levels = 4;  ///< how often the images are halved
  std::int64_t blocks = 0;  ///< residual blocks at the smallest size
  /// Whether each size on the way up also reads its map from the way down. CycleGAN's published generator has
  /// no skips, 2 levels and 6 or 9 blocks.
  bool skips = true;
  Normalization normalization = {Normalization::Kind::instance};
};
/// The U-Net of pix2pix (Isola et al. 2017).
TranslatorFn unet(const TranslatorOptions& options = {});

struct PatchOptions {
  std::int64_t width = 32;
  std::int64_t levels = 3;  ///< how often the images are halved; with 3, a logit sees 70 by 70 pixels
  Normalization normalization = {Normalization::Kind::instance};
  bool spectral_norm = false;
};
/// pix2pix's discriminator, which gives a logit for each patch. Its conditions are images of the same size.
DiscriminatorFn patch_discriminator(const PatchOptions& options = {});

}  // namespace lockstep::gan
