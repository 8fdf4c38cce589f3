#include "lockstep/detail/text.h"
#include "lockstep/gan_losses.h"
#include "lockstep/gradients.h"
#include "lockstep/ops.h"

namespace lockstep::gan {
namespace {

using detail::reject;

/// Under the root of a norm, whose derivative at zero would be infinite.
constexpr double kNormEpsilon = 1e-12;
constexpr double kFeatureEpsilon = 1e-6;

Tensor loss_as_fake(const Tensor& logits) { return mean(softplus(logits)); }

Tensor loss_as_real(const Tensor& logits, double smoothing = 0) {
  return mean(smoothing == 0 ? softplus(-logits) : softplus(-logits) + logits * smoothing);
}

Tensor half_squared_error(const Tensor& logits, double target) { return mean(square(logits - target)) / 2; }

Tensor relativistic(const Tensor& higher, const Tensor& lower, double smoothing = 0) {
  return loss_as_real(higher - mean(lower), smoothing) + loss_as_fake(lower - mean(higher));
}

/// One for each sample.
Tensor squared_gradient_norms(const Tensor& logits, const Tensors& inputs) {
  Tensor total;
  for (const Tensor& gradient : gradients(logits, inputs)) {
    const Tensor own = sum(square(reshape(gradient, {gradient.dim(0), -1})), {1});
    total = total ? total + own : own;
  }
  return total;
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
    case Loss::paired_relativistic: return loss_as_real(real - fake, label_smoothing);
    case Loss::minimax:
    case Loss::non_saturating: break;
  }
  return loss_as_real(real, label_smoothing) + loss_as_fake(fake);
}

bool compares_with_real(Loss loss) { return loss == Loss::relativistic || loss == Loss::paired_relativistic; }

Tensor generator_loss(Loss loss, const Tensor& fake, const Tensor& real) {
  if (compares_with_real(loss) && !real)
    reject("the generator's relativistic loss needs the logits of real samples too");
  switch (loss) {
    case Loss::minimax: return -loss_as_fake(fake);
    case Loss::least_squares: return half_squared_error(fake, 1);
    case Loss::wasserstein:
    case Loss::hinge: return -mean(fake);
    case Loss::relativistic: return relativistic(fake, real);
    case Loss::paired_relativistic: return loss_as_real(fake - real);
    case Loss::non_saturating: break;
  }
  return loss_as_real(fake);
}

Tensor gradient_penalty(const Tensor& logits, const Tensor& samples) {
  return mean(square(sqrt(squared_gradient_norms(logits, {samples}) + kNormEpsilon) - 1));
}

Tensor r1_penalty(const Tensor& logits, const Tensor& samples) {
  return mean(squared_gradient_norms(logits, {samples})) / 2;
}

Tensor matching_penalty(const Tensor& logits, const Tensor& samples, const Tensors& conditions) {
  Tensors inputs = conditions;
  inputs.push_back(samples);
  const Tensor squared = squared_gradient_norms(logits, inputs);
  return mean(square(squared) * squared);
}

Tensor perceptual_distance(const Scope& scope, const Pretrained& network, const Tensor& a, const Tensor& b) {
  const auto maps = [&](const Tensor& images) {
    return network.feature_maps(scope.in("network", Reuse::automatic).frozen(), images);
  };
  const auto unit = [](const Tensor& x) { return x * rsqrt(sum(square(x), {3}, true) + kFeatureEpsilon); };
  const Tensors of_a = maps(a), of_b = maps(b);
  Tensors distances;
  for (std::size_t stage = 0; stage < of_a.size(); ++stage)
    distances.push_back(mean(sum(square(unit(of_a[stage]) - unit(of_b[stage])), {3})));
  return mean(stack(distances, 0));
}

}  // namespace lockstep::gan
