// What the GAN types of a job share.
#pragma once

#include "lockstep/gan_estimator.h"
#include "types/estimator_type.h"

namespace lockstep::detail::inline libjobs {

class GanType : public EstimatorType {
 public:
  /// One optimizer for both networks, or one for each.
  Schema optimizer_keys() const override;
  const char* default_optimizer() const override { return "{type: adam, learning_rate: 2e-4, beta_1: 0.5}"; }
  bool makes_collectively() const override { return true; }  // it may load a feature extractor
  bool is_generative() const override { return true; }
};

/// The keys of `estimator.generator` or `estimator.discriminator` that every type has, for adding more.
Keys network_keys(const Setting& network, std::int64_t& width, Normalization& normalization,
                  bool& spectral_norm);
/// Adds the two networks to the keys of `estimator`, and the keys of the loss.
void bind_gan(Keys& keys, GanOptions& options, const Keys& generator, Keys discriminator, bool& projection);
/// Sets the options that a job gives outside `estimator`: the optimizers and the feature extractor.
void read_gan_sections(const Setting& job, GanOptions& options);

}  // namespace lockstep::detail::inline libjobs
