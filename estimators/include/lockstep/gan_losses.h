// The objectives of a GAN. GanEstimator puts them together, and a model function of your own may as well.
#pragma once

#include <cstdint>

#include "lockstep/scope.h"

namespace lockstep::gan {

/// `relativistic` is the average form of Jolicoeur-Martineau (2018), over the global batch.
enum class Loss : std::uint8_t { minimax, non_saturating, least_squares, wasserstein, hinge, relativistic };

// `real` and `fake` are the discriminator's logits. Each result is a scalar.

/// With `label_smoothing`, the target of real samples is that much below 1. The Wasserstein and hinge losses
/// have no target, and refuse it.
Tensor discriminator_loss(Loss loss, const Tensor& real, const Tensor& fake, double label_smoothing = 0);
/// Only the relativistic loss reads `real`.
Tensor generator_loss(Loss loss, const Tensor& fake, const Tensor& real = {});

// The penalties are on the gradient of `logits` with respect to the `samples` that they were computed from.

/// The mean of (norm - 1)², as in WGAN-GP (Gulrajani et al. 2017).
Tensor gradient_penalty(const Tensor& logits, const Tensor& samples);
/// The mean of norm² / 2 (Mescheder et al. 2018).
Tensor r1_penalty(const Tensor& logits, const Tensor& samples);

/// Differentiable augmentation (Zhao et al. 2020).
struct Augmentation {
  bool color = false;        ///< brightness, saturation and contrast
  bool translation = false;  ///< by up to an eighth of each side
  bool cutout = false;       ///< of a rectangle with half of each side
};
/// Changes each of the [batch, height, width, channels] `images` in [-1, 1] by random draws of its own.
Tensor augment(const Scope& scope, const Tensor& images, const Augmentation& augmentation);

}  // namespace lockstep::gan
