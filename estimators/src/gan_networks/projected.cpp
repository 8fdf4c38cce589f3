#include <algorithm>
#include <cmath>

#include "gan_networks/parts.h"
#include "lockstep/gan_networks.h"
#include "lockstep/spectral_norm.h"

namespace lockstep {
namespace detail::inline libestimators {
namespace {

struct ProjectedDiscriminator {
  static constexpr std::int64_t kLargestPatchGrid = 4;

  Pretrained backbone;
  gan::ProjectedOptions options;

  Tensor operator()(const Scope& scope, const Tensor& images, const Features& conditions) const {
    Tensors maps =
        backbone.feature_maps(scope.in("backbone").frozen(), resized((images + 1) * 0.5), options.outputs);
    if (options.mixing) maps = mixed(scope.in("mixing").frozen(), maps);
    maps.push_back(images);
    const Tensor condition = condition_vector(conditions);
    const auto heads = [&](const Scope& own) {
      Tensors logits;
      for (const Tensor& map : maps) logits.push_back(head(own.in_unique("head"), map, condition));
      return concat(logits, 1);
    };
    return options.spectral_norm ? spectral_norm(scope.in("heads"), heads) : heads(scope.in("heads"));
  }

  Tensor resized(const Tensor& images) const {
    if (options.backbone_size == 0) return images;
    const auto [height, width] = size_of_map(images);
    const std::int64_t shorter = std::min(height, width);
    return resize(images, {height * options.backbone_size / shorter, width * options.backbone_size / shorter},
                  {.antialias = true});
  }

  std::int64_t channels(std::int64_t level) const {
    return options.width << std::clamp<std::int64_t>(level, 0, 3);
  }

  /// Random, frozen mixing keeps the heads from fixing on a few of the backbone's features.
  Tensors mixed(const Scope& scope, const Tensors& maps) const {
    const auto project = [&](const Tensor& x, std::int64_t filters) {
      return layers::conv2d(scope, x,
                            {.filters = filters,
                             .kernel_size = 1,
                             .use_bias = false,
                             .kernel_initializer = initializers::lecun_normal()});
    };
    Tensors results;
    for (std::int64_t level = std::ssize(maps) - 1; level >= 0; --level) {
      Tensor x = project(maps[level], channels(level));
      if (!results.empty()) x = x + results.back();
      results.push_back(level == 0 ? x
                                   : resize(project(x, channels(level - 1)), size_of_map(maps[level - 1])));
    }
    return results;
  }

  Tensor head(const Scope& scope, Tensor x, const Tensor& condition) const {
    const auto is_large = [&] { return std::max(x.dim(1).size(), x.dim(2).size()) > kLargestPatchGrid; };
    do {
      const std::int64_t filters = std::clamp(2 * channels_in(x), (options.width + 1) / 2, 4 * options.width);
      x = layers::conv2d(scope, x,
                         {.filters = filters,
                          .kernel_size = is_large() ? 4 : 1,
                          .strides = is_large() ? 2 : 1,
                          .padding = Padding::same});
      x = leaky_relu(normalized(scope, x, options.normalization), kLeak);
    } while (is_large());
    Tensor logits = layers::conv2d(scope, x, {.filters = 1, .kernel_size = 1, .name = "logit"});
    if (condition) {
      const std::int64_t units = options.condition_units;
      const Tensor found = layers::conv2d(scope, x, {.filters = units, .kernel_size = 1, .name = "features"});
      const Tensor wanted = layers::dense(scope, condition, {.units = units, .name = "condition"});
      logits = logits + sum(found * per_channel(wanted), {3}, true) * 0.5;
    }
    return layers::flatten(logits);
  }
};

}  // namespace
}  // namespace detail::inline libestimators

DiscriminatorFn gan::projected_discriminator(const Pretrained& backbone, const ProjectedOptions& options) {
  detail::require_positive({{"width", options.width}, {"condition_units", options.condition_units}});
  if (options.backbone_size != 0) detail::require_positive({{"backbone_size", options.backbone_size}});
  detail::refuse_virtual_batch_norm(options.normalization, "a projected discriminator");
  return detail::ProjectedDiscriminator{backbone, options};
}

}  // namespace lockstep
