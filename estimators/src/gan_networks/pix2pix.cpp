#include <algorithm>

#include "gan_networks/parts.h"
#include "lockstep/detail/shapes.h"
#include "lockstep/detail/text.h"
#include "lockstep/gan_networks.h"
#include "lockstep/spectral_norm.h"

namespace lockstep {
namespace detail::inline libestimators {
namespace {

constexpr std::int64_t kMostLevels = 10;

std::int64_t widened_by_level(std::int64_t width, std::int64_t level) {
  return width << std::min<std::int64_t>(level, 3);
}

Tensor same_convolution(const Scope& scope, const Tensor& x, std::int64_t filters, std::int64_t size,
                        std::int64_t stride = 1) {
  return layers::conv2d(
      scope, x, {.filters = filters, .kernel_size = size, .strides = stride, .padding = Padding::same});
}

/// The first level is not normalised, so that the network knows how bright the image is.
Tensor halved(const Scope& scope, const Tensor& x, std::int64_t width, std::int64_t level,
              const Normalization& normalization) {
  const Tensor half = same_convolution(scope, x, widened_by_level(width, level), 4, 2);
  return leaky_relu(level == 0 ? half : normalized(scope, half, normalization), kLeak);
}

Tensor translate_by_unet(const gan::TranslatorOptions& options, const Scope& scope, const Tensor& images,
                         std::int64_t channels) {
  const Normalization& norm = options.normalization;
  const std::int64_t multiple = std::int64_t{1} << options.levels;
  Tensor x = images;
  for (const int axis : {1, 2}) {
    const std::int64_t side = x.dim(axis).size();
    // Instance norm needs more than one pixel at the smallest size.
    const std::int64_t padded = std::max<std::int64_t>(ceil_div(side, multiple), 2) * multiple;
    if (padded > side) x = pad(x, axis, 0, padded - side, Border::edge);
  }
  Tensors way_down;
  for (std::int64_t level = 0; level < options.levels; ++level) {
    way_down.push_back(x);
    x = halved(scope.in(cat("down_", level)), x, options.width, level, norm);
  }
  for (std::int64_t block = 0; block < options.blocks; ++block) {
    const Scope own = scope.in_unique("residual");
    const Tensor inner = relu(normalized(own, same_convolution(own, x, channels_in(x), 3), norm));
    x = x + normalized(own, same_convolution(own, inner, channels_in(x), 3), norm);
  }
  for (std::int64_t level = options.levels - 1; level >= 0; --level) {
    const Scope own = scope.in(cat("up_", level));
    const std::int64_t filters = level == 0 ? ceil_div(options.width, 2) : channels_in(way_down[level]);
    x = relu(normalized(own, doubling_convolution(own, x, filters), norm));
    if (options.skips) x = concat({x, way_down[level]}, 3);
  }
  return tanh(Growth(size_of_map(images)).cropped(same_convolution(scope, x, channels, 3)));
}

Tensor patch_logits(const gan::PatchOptions& options, const Scope& scope, Tensor x) {
  for (std::int64_t level = 0; level < options.levels; ++level)
    x = halved(scope, x, options.width, level, options.normalization);
  x = same_convolution(scope, x, widened_by_level(options.width, options.levels), 4);
  x = leaky_relu(normalized(scope, x, options.normalization), kLeak);
  return layers::flatten(same_convolution(scope, x, 1, 4));
}

void require_levels(std::int64_t levels) {
  if (levels < 1 || levels > kMostLevels) reject("expected 1 to ", kMostLevels, " levels, found ", levels);
}

}  // namespace
}  // namespace detail::inline libestimators

gan::TranslatorFn gan::unet(const TranslatorOptions& options) {
  detail::require_positive({{"width", options.width}});
  detail::require_levels(options.levels);
  if (options.blocks < 0) detail::reject("expected 0 or more blocks, found ", options.blocks);
  detail::refuse_virtual_batch_norm(options.normalization, "a U-Net");
  return std::bind_front(detail::translate_by_unet, options);
}

DiscriminatorFn gan::patch_discriminator(const PatchOptions& options) {
  detail::require_positive({{"width", options.width}});
  detail::require_levels(options.levels);
  detail::refuse_virtual_batch_norm(options.normalization, "a patch discriminator");
  return [options](const Scope& scope, const Tensor& images, const Features& conditions) {
    Tensor seen = images;
    for (const Features::Feature& condition : conditions) seen = concat({seen, condition.tensor}, 3);
    const auto network = [&](const Scope& own) { return detail::patch_logits(options, own, seen); };
    return options.spectral_norm ? spectral_norm(scope, network) : network(scope);
  };
}

}  // namespace lockstep
