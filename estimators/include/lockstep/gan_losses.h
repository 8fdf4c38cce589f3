// The objectives of a GAN. GanEstimator puts them together, and a model function of your own may as well.
#pragma once

#include <cstdint>

#include "lockstep/pretrained.h"
#include "lockstep/scope.h"

namespace lockstep::gan {

/// `relativistic` is the average form of Jolicoeur-Martineau (2018), over the global batch.
/// `paired_relativistic` compares each real sample with the generated one of its row, as R3GAN does.
enum class Loss : std::uint8_t {
  minimax,
  non_saturating,
  least_squares,
  wasserstein,
  hinge,
  relativistic,
  paired_relativistic
};

// `real` and `fake` are the discriminator's logits. Each result is a scalar.

/// With `label_smoothing`, the target of real samples is that much below 1. The Wasserstein and hinge losses
/// have no target, and refuse it.
Tensor discriminator_loss(Loss loss, const Tensor& real, const Tensor& fake, double label_smoothing = 0);
/// Whether generator_loss() needs `real`, as the relativistic losses do.
bool compares_with_real(Loss loss);
Tensor generator_loss(Loss loss, const Tensor& fake, const Tensor& real = {});

// The penalties are on the gradient of `logits` with respect to the `samples` that they were computed from.

/// The mean of (norm - 1)², as in WGAN-GP (Gulrajani et al. 2017).
Tensor gradient_penalty(const Tensor& logits, const Tensor& samples);
/// The mean of norm² / 2 (Mescheder et al. 2018). At generated samples it is called R2.
Tensor r1_penalty(const Tensor& logits, const Tensor& samples);
/// The mean of norm⁶, by the samples and their real-valued conditions together (DF-GAN, Tao et al. 2022).
Tensor matching_penalty(const Tensor& logits, const Tensor& samples, const Tensors& conditions);

/// The mean squared distance between the feature vectors of two batches of images in [0, 1], at each place of
/// the frozen network's stages. The vectors have unit length, as in LPIPS, which also weighs the channels.
Tensor perceptual_distance(const Scope& scope, const Pretrained& network, const Tensor& a, const Tensor& b);

/// Differentiable augmentation (Zhao et al. 2020).
struct Augmentation {
  bool color = false;        ///< brightness, saturation and contrast
  bool translation = false;  ///< by up to an eighth of each side
  bool cutout = false;       ///< of a rectangle with half of each side
};
/// Changes each of the [batch, height, width, channels] `images` in [-1, 1] by random draws of its own.
/// Given a scalar `chance`, each kind of change reaches an image with that probability.
Tensor augment(const Scope& scope, const Tensor& images, const Augmentation& augmentation,
               const Tensor& chance = {});

/// Augments only as much as keeps the discriminator from overfitting (Karras et al. 2020).
struct AdaptiveAugmentation {
  double target = 0.6;            ///< the mean sign of the real samples' margins
  std::int64_t images = 500'000;  ///< the fewest real samples in which the chance goes from 0 to 1

  /// For augment(). It is a variable of the scope, and starts at 0.
  static Tensor chance(const Scope& scope);
  /// Moves the chance, once a step. A margin is a real logit less the loss's boundary between real and
  /// generated; a loss without one takes the generated logit.
  void adapt(const Scope& scope, Loss loss, const Tensor& real, const Tensor& fake) const;
};

}  // namespace lockstep::gan
