#pragma once

#include <cstdint>
#include <functional>
#include <string>

#include "lockstep/estimator.h"

namespace lockstep {

/// `conditions` are all the features but the real samples; an unconditional GAN has none.
using GeneratorFn =
    std::function<Tensor(const Scope& scope, const Tensor& noise, const Features& conditions)>;
/// Returns logits: high for real samples that fit their conditions.
using DiscriminatorFn =
    std::function<Tensor(const Scope& scope, const Tensor& sample, const Features& conditions)>;

struct GanOptions {
  std::int64_t noise_size = 100;
  Optimizer generator_optimizer = optimizers::adam({.learning_rate = 2e-4, .beta_1 = 0.5});
  Optimizer discriminator_optimizer = optimizers::adam({.learning_rate = 2e-4, .beta_1 = 0.5});
  /// The discriminator's weight on real samples with the previous row's conditions. Generated samples get the
  /// rest of 1.
  double mismatch_weight = 0;
  /// The decay of a moving average of the generator, which then evaluates and predicts; 0 keeps none.
  double generator_average = 0;
  /// The feature that holds the real samples, and the name of the prediction.
  std::string sample = "image";
  /// Whether samples are pixels in [0, 1]. Both networks then work in [-1, 1].
  bool pixels = true;
};

/// A GAN with the non-saturating loss. A step runs the generator once, updates the discriminator, and then
/// updates the generator through the updated discriminator.
class GanEstimator : public Estimator {
 public:
  GanEstimator(GeneratorFn generator_fn, DiscriminatorFn discriminator_fn, const GanOptions& options,
               RunConfig config);

  /// Samples from a GAN without conditions. For one with conditions, give them to predict().
  Array generate(std::int64_t count) const;
};

}  // namespace lockstep
