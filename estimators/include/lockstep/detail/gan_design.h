// The two networks of a GAN, and how they take its conditions.
#pragma once

#include <functional>

#include "lockstep/dcgan.h"

namespace lockstep::detail::inline libestimators {

inline constexpr const char* kLabel = "label";

struct GanNetwork {
  using Encoder = std::function<Features(const Scope& scope, const Features& conditions)>;

  /// The generator or the discriminator, on what `encode` gives.
  GeneratorFn body;
  /// Makes real numbers of the conditions, between which one can interpolate. It shares the body's scope, so
  /// it names its layers. Empty leaves the conditions as they are.
  Encoder encode = {};
};

struct GanNetworks {
  GanNetwork generator, discriminator;
  /// Runs once, in the root scope, before the networks' own encoders. Neither network trains it.
  GanNetwork::Encoder shared_encoder = {};
};

/// The networks for samples of a shape, the batch axis included.
using GanDesign = std::function<GanNetworks(const Shape& samples)>;

/// All ranks call it alike, since it loads the feature extractor.
ModelFn gan_model_fn(GanDesign design, const GanOptions& options, const RunConfig& config);

GanNetworks dcgan_networks(const DcganOptions& options, const Shape& samples);

}  // namespace lockstep::detail::inline libestimators
