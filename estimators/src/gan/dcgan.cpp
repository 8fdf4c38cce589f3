#include "lockstep/dcgan.h"

#include <algorithm>

#include "lockstep/detail/gan_networks.h"
#include "lockstep/detail/shapes.h"
#include "lockstep/detail/text.h"
#include "lockstep/layers.h"

namespace lockstep {
namespace detail::inline libestimators {
namespace {

constexpr std::int64_t kLargestSeed = 7;  // so 28 pixels grow from 7, and 32 from 4

Initializer small_weights() { return initializers::random_normal(0, 0.02); }

layers::Conv2dOptions by_two(std::int64_t filters) {
  return {.filters = filters,
          .kernel_size = 4,
          .strides = 2,
          .padding = Padding::same,
          .kernel_initializer = small_weights()};
}

/// How often a network doubles or halves a picture.
std::int64_t levels_of(std::int64_t height, std::int64_t width) {
  std::int64_t count = 1;
  while (ceil_div(std::max(height, width), std::int64_t{1} << count) > kLargestSeed) ++count;
  return count;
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
    for (std::int64_t level = 0; level < levels_of(height, width); ++level) {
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
  const std::int64_t levels = levels_of(image_dims[0], image_dims[1]);
  const std::int64_t growth = std::int64_t{1} << levels;
  const Dims seed = {ceil_div(image_dims[0], growth), ceil_div(image_dims[1], growth),
                     filters(width, levels - 1)};
  Tensor x =
      layers::dense(scope, code, {.units = element_count(seed), .kernel_initializer = small_weights()});
  x = layers::reshape_examples(x, seed);
  for (std::int64_t level = levels - 1; level >= 0; --level) {
    x = layers::conv2d_transpose(scope, relu(normalized(scope, x, normalization)),
                                 by_two(level == 0 ? image_dims[2] : filters(width, level - 1)));
  }
  for (const int axis : {1, 2}) {
    if (x.dim(axis) != Dim(image_dims[axis - 1])) x = slice(x, axis, 0, image_dims[axis - 1]);
  }
  return x;
}

GanNetworks dcgan_networks(const DcganOptions& options, const Shape& samples) {
  if (samples.size() != 3 && samples.size() != 4)
    reject("a DCGAN takes pictures, but the samples are ", samples, "; write both networks as layers");
  const DcganNetworks networks{options, samples[1].size(), samples[2].size(),
                               samples.size() == 4 ? samples[3].size() : 1};
  const GanNetwork::Encoder encode = class_encoder(options.gan);
  const auto generator = [networks, samples](const Scope& scope, const Tensor& noise, const Features& given) {
    return reshape(networks.generator(scope, noise, given), samples);
  };
  return {{generator, encode}, {std::bind_front(&DcganNetworks::discriminator, networks), encode}};
}

}  // namespace detail::inline libestimators

Dcgan::Dcgan(const DcganOptions& options, const RunConfig& config)
    : GanEstimator(
          detail::gan_model_fn(std::bind_front(detail::dcgan_networks, options), options.gan, config),
          options.gan, config) {}

}  // namespace lockstep
