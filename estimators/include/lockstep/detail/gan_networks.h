// The two networks of a GAN, and the parts that the ready-made ones share.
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
};

/// The networks for samples of a shape, the batch axis included.
using GanDesign = std::function<GanNetworks(const Shape& samples)>;

/// All ranks call it alike, since it loads the feature extractor.
ModelFn gan_model_fn(GanDesign design, const GanOptions& options, const RunConfig& config);

GanNetworks dcgan_networks(const DcganOptions& options, const Shape& samples);
/// From `code` of [batch, size] to images of [height, width, channels], without the last activation.
Tensor dcgan_generator(const Scope& scope, const Tensor& code, const Dims& image, std::int64_t width,
                       const Normalization& normalization);

/// Gives the feature `label` as one-hot, or nothing for a GAN without classes.
GanNetwork::Encoder class_encoder(const GanOptions& options);

/// Every input of a network goes through this, since virtual batch norm keeps a reference batch of each.
Tensor network_input(const Scope& scope, const Tensor& x, const std::string& name,
                     const Normalization& normalization);
Tensor normalized(const Scope& scope, const Tensor& x, const Normalization& normalization);

/// `features` of [batch, height, width, channels], with a vector of [batch, size] beside each pixel's.
Tensor with_vector_at_each_pixel(const Tensor& features, const Tensor& vector);
/// The product of `features` of [batch, size] with a learned map of `condition`, as [batch, 1].
Tensor projection_logit(const Scope& scope, const Tensor& features, const Tensor& condition);

}  // namespace lockstep::detail::inline libestimators
