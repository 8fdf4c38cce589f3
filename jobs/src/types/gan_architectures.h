// The `architecture` of a GAN's networks, for those of lockstep/gan_networks.h.
#pragma once

#include "lockstep/gan_networks.h"
#include "types/gan_keys.h"

namespace lockstep::detail::inline libjobs {

/// `own` are the type's other architectures, the default first.
void add_generator_architectures(Keys& generator, std::vector<std::string> own);
void add_discriminator_architectures(Keys& discriminator, std::vector<std::string> own);

/// What a network takes from the keys that all architectures have.
struct NetworkBasics {
  Size2d image_size;
  std::int64_t channels, width;
  Normalization normalization;
  std::int64_t condition_units = 64;
};

// Each is empty for one of the type's own architectures, and rejects a key that would do nothing.

GeneratorFn chosen_generator(const Setting& generator, const NetworkBasics& basics);
DiscriminatorFn chosen_discriminator(const Setting& discriminator, const NetworkBasics& basics,
                                     const PretrainedLayers& pretrained);
/// Whether GanOptions::discriminator_spectral_norm must stay off, since the network follows that key itself.
bool has_own_spectral_norm(const Setting& discriminator);

/// Gives a projected discriminator its default backbone.
void complete_backbone(Setting& job);

inline constexpr const char* kDefaultBackbone = "timm/resnet18.a1_in1k";

}  // namespace lockstep::detail::inline libjobs
