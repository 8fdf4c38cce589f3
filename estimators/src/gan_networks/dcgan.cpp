#include "lockstep/dcgan.h"

#include <algorithm>

#include "gan_networks/parts.h"
#include "lockstep/detail/shapes.h"
#include "lockstep/detail/text.h"
#include "lockstep/layers.h"

namespace lockstep {
namespace detail::inline libestimators {
namespace {

Initializer small_weights() { return initializers::random_normal(0, 0.02); }

layers::Conv2dOptions by_two(std::int64_t filters) {
  return {.filters = filters,
          .kernel_size = 4,
          .strides = 2,
          .padding = Padding::same,
          .kernel_initializer = small_weights()};
}

/// Gives the feature `label` as one-hot, or nothing for a GAN without classes.
GanNetwork::Encoder class_encoder(const GanOptions& options) {
  return [classes = std::ssize(options.classes)](const Scope& scope, const Features& conditions) {
    if (classes == 0) return Features();
    const Tensor ids = reshape(conditions[kLabel], {Dim::batch()});
    return Features({{kLabel, one_hot(ids, classes, scope.float_type())}}, "conditions");
  };
}

std::int64_t filters(std::int64_t first, std::int64_t level) {
  return first << std::min<std::int64_t>(level, 3);
}

struct DcganNetworks {
  DcganOptions options;
  std::int64_t height, width, channels;

  Tensor generator(const Scope& scope, const Tensor& noise, const Features& conditions) const {
    const Normalization& norm = options.generator_normalization;
    Tensor x = network_input(scope, noise, "noise", norm);
    if (!conditions.empty()) x = concat({x, network_input(scope, conditions.only(), kLabel, norm)}, 1);
    x = dcgan_generator(scope, x, {height, width, channels}, options.generator_width, norm);
    return options.gan.pixels ? tanh(x) : x;
  }

  Tensor discriminator(const Scope& scope, const Tensor& image, const Features& conditions) const {
    const Normalization& norm = options.discriminator_normalization;
    const bool classifies = options.gan.auxiliary_weight > 0;
    const bool is_told = !conditions.empty() && !classifies;
    Tensor x = network_input(scope, reshape(image, {image.dim(0), height, width, channels}), "image", norm);
    if (is_told && !options.projection)
      x = with_vector_at_each_pixel(x, network_input(scope, conditions.only(), kLabel, norm));
    for (std::int64_t level = 0; level < Growth({height, width}).levels; ++level) {
      x = layers::conv2d(scope, x, by_two(filters(options.discriminator_width, level)));
      x = leaky_relu(level == 0 ? x : normalized(scope, x, norm), 0.2);
    }
    Tensor logits = layers::dense(scope, layers::flatten(x),
                                  {.units = 1 + (classifies ? std::ssize(options.gan.classes) : 0),
                                   .kernel_initializer = small_weights(),
                                   .name = "logit"});
    if (!is_told || !options.projection) return logits;
    return logits + projection_logit(scope, mean(x, {1, 2}), conditions.only());
  }
};

}  // namespace

Tensor dcgan_generator(const Scope& scope, const Tensor& code, const Dims& image_dims, std::int64_t width,
                       const Normalization& normalization) {
  const Growth growth({image_dims[0], image_dims[1]});
  const std::int64_t levels = growth.levels;
  const Dims seed = {growth.seed.height, growth.seed.width, filters(width, levels - 1)};
  Tensor x =
      layers::dense(scope, code, {.units = element_count(seed), .kernel_initializer = small_weights()});
  x = layers::reshape_examples(x, seed);
  for (std::int64_t level = levels - 1; level >= 0; --level) {
    x = layers::conv2d_transpose(scope, relu(normalized(scope, x, normalization)),
                                 by_two(level == 0 ? image_dims[2] : filters(width, level - 1)));
  }
  return growth.cropped(x);
}

GanNetworks dcgan_networks(const DcganOptions& options, const Shape& samples) {
  const GanNetwork::Encoder encode = class_encoder(options.gan);
  if (options.generator && options.discriminator)
    return {{options.generator, encode}, {options.discriminator, encode}};
  if (samples.size() != 3 && samples.size() != 4)
    reject("a DCGAN takes pictures, but the samples are ", samples, "; write both networks as layers");
  const DcganNetworks networks{options, samples[1].size(), samples[2].size(),
                               samples.size() == 4 ? samples[3].size() : 1};
  const GeneratorFn generator = [networks, samples](const Scope& scope, const Tensor& noise,
                                                    const Features& given) {
    return reshape(networks.generator(scope, noise, given), samples);
  };
  const DiscriminatorFn discriminator = std::bind_front(&DcganNetworks::discriminator, networks);
  return {{options.generator ? options.generator : generator, encode},
          {options.discriminator ? options.discriminator : discriminator, encode}};
}

}  // namespace detail::inline libestimators

Dcgan::Dcgan(const DcganOptions& options, const RunConfig& config)
    : GanEstimator(
          detail::gan_model_fn(std::bind_front(detail::dcgan_networks, options), options.gan, config),
          options.gan, config) {}

}  // namespace lockstep
