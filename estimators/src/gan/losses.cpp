#include "lockstep/detail/text.h"
#include "lockstep/gan_losses.h"
#include "lockstep/gradients.h"
#include "lockstep/ops.h"

namespace lockstep::gan {
namespace {

using detail::reject;

/// Under the root of a norm, whose derivative at zero would be infinite.
constexpr double kNormEpsilon = 1e-12;

Tensor loss_as_fake(const Tensor& logits) { return mean(softplus(logits)); }

Tensor loss_as_real(const Tensor& logits, double smoothing = 0) {
  return mean(smoothing == 0 ? softplus(-logits) : softplus(-logits) + logits * smoothing);
}

Tensor half_squared_error(const Tensor& logits, double target) { return mean(square(logits - target)) / 2; }

Tensor relativistic(const Tensor& higher, const Tensor& lower, double smoothing = 0) {
  return loss_as_real(higher - mean(lower), smoothing) + loss_as_fake(lower - mean(higher));
}

/// One for each sample.
Tensor squared_gradient_norms(const Tensor& logits, const Tensor& samples) {
  return sum(square(reshape(gradients(logits, {samples}).front(), {samples.dim(0), -1})), {1});
}

}  // namespace

Tensor discriminator_loss(Loss loss, const Tensor& real, const Tensor& fake, double label_smoothing) {
  if (!(label_smoothing >= 0 && label_smoothing < 1))
    reject("expected a label_smoothing in [0, 1), found ", label_smoothing);
  if (label_smoothing > 0 && (loss == Loss::wasserstein || loss == Loss::hinge))
    reject("label_smoothing would do nothing, since the Wasserstein and hinge losses have no labels");
  switch (loss) {
    case Loss::least_squares:
      return half_squared_error(real, 1 - label_smoothing) + half_squared_error(fake, 0);
    case Loss::wasserstein: return mean(fake) - mean(real);
    case Loss::hinge: return mean(relu(1 - real)) + mean(relu(1 + fake));
    case Loss::relativistic: return relativistic(real, fake, label_smoothing);
    case Loss::minimax:
    case Loss::non_saturating: break;
  }
  return loss_as_real(real, label_smoothing) + loss_as_fake(fake);
}

Tensor generator_loss(Loss loss, const Tensor& fake, const Tensor& real) {
  switch (loss) {
    case Loss::minimax: return -loss_as_fake(fake);
    case Loss::least_squares: return half_squared_error(fake, 1);
    case Loss::wasserstein:
    case Loss::hinge: return -mean(fake);
    case Loss::relativistic:
      if (!real) reject("the generator's relativistic loss needs the logits of real samples too");
      return relativistic(fake, real);
    case Loss::non_saturating: break;
  }
  return loss_as_real(fake);
}

Tensor gradient_penalty(const Tensor& logits, const Tensor& samples) {
  return mean(square(sqrt(squared_gradient_norms(logits, samples) + kNormEpsilon) - 1));
}

Tensor r1_penalty(const Tensor& logits, const Tensor& samples) {
  return mean(squared_gradient_norms(logits, samples)) / 2;
}

}  // namespace lockstep::gan
