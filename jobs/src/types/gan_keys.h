// What the GAN types of a job share.
#pragma once

#include "lockstep/gan_estimator.h"
#include "lockstep/ops.h"
#include "types/estimator_type.h"

namespace lockstep::detail::inline libjobs {

class GanType : public EstimatorType {
 public:
  /// One optimizer for both networks, or one for each.
  Schema optimizer_keys() const override;
  const char* default_optimizer() const override { return "{type: adam, learning_rate: 2e-4, beta_1: 0.5}"; }
  bool makes_collectively() const override { return true; }  // it may load a feature extractor
  bool is_generative() const override { return true; }
  std::shared_ptr<Hook> grids(const Dataset& dataset, const SampleGridOptions& options) const override {
    return sample_grids(dataset, options);
  }
};

/// The keys of `estimator.generator` or `estimator.discriminator` that every type has, for adding more.
Keys network_keys(const Setting& network, std::int64_t& width, Normalization& normalization);
void bind_spectral_norm(Keys& network, bool& spectral_norm);
/// One number, or the height and the width.
void bind_image_size(Keys& keys, Size2d& size);
Size2d image_size_of(const Setting& estimator);
/// `loss`, `loss_terms` and `generator_average`.
void bind_objective(Keys& keys, gan::Loss& loss, double& generator_average);
/// Adds the two networks to the keys of `estimator`, and the keys of the loss.
void bind_gan(Keys& keys, GanOptions& options, Keys generator, Keys discriminator, bool& projection);

/// The generator's or the discriminator's.
Optimizer optimizer_of(const Setting& job, const char* network);
std::vector<LossTerm> loss_terms_of(const EstimatorSource& source);
FeatureExtractor feature_extractor_of(const EstimatorSource& source);
/// With the pretrained networks that the model stores.
RunConfig gan_config(const EstimatorSource& source);

/// Sets the options that need more than the keys of `estimator`.
template <class Options>
void read_gan_sections(const EstimatorSource& source, Options& options) {
  options.generator_optimizer = optimizer_of(source.job, "generator");
  options.discriminator_optimizer = optimizer_of(source.job, "discriminator");
  options.loss_terms = loss_terms_of(source);
  options.feature_extractor = feature_extractor_of(source);
}

/// The first result of the `layers` of `owner`.
Tensor run_layers(const Scope& scope, const Setting& owner, const PretrainedLayers& pretrained,
                  std::vector<ModelInputValue> inputs, const Features& conditions);

}  // namespace lockstep::detail::inline libjobs
