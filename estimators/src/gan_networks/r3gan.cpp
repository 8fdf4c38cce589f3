#include <algorithm>
#include <cmath>

#include "gan_networks/parts.h"
#include "lockstep/detail/shapes.h"
#include "lockstep/gan_networks.h"

namespace lockstep {
namespace detail::inline libestimators {
namespace {

class R3Gan {
 public:
  explicit R3Gan(const gan::R3GanOptions& options) : options_(options), growth_(options.image_size) {
    require_positive({{"channels", options.channels},
                      {"width", options.width},
                      {"blocks", options.blocks},
                      {"condition_units", options.condition_units}});
  }

  Tensor generator(const Scope& scope, const Tensor& noise, const Features& conditions) const {
    Tensor code = noise;
    if (const Tensor condition = condition_vector(conditions))
      code = concat({noise, linear(scope, condition, options_.condition_units, "condition")}, 1);
    const Variable basis = scope.variable("basis", {1, growth_.seed.height, growth_.seed.width, channels(0)},
                                          {initializers::random_normal(0, 1)});
    Tensor x = blocks(scope, basis.value() * per_channel(linear(scope, code, channels(0), "seed")));
    for (std::int64_t level = 1; level <= growth_.levels; ++level) {
      const auto [height, width] = size_of_map(x);
      x = blocks(scope, resize(with_channels(scope, x, channels(level)), {2 * height, 2 * width}));
    }
    x = growth_.cropped(convolve(scope, x, options_.channels, 1));
    return scope.training() ? x : clip(x, -1, 1);
  }

  Tensor discriminator(const Scope& scope, const Tensor& images, const Features& conditions) const {
    Tensor x = convolve(scope, images, channels(growth_.levels), 1);
    for (std::int64_t level = growth_.levels - 1; level >= 0; --level) {
      const auto [height, width] = size_of_map(x);
      x = resize(blocks(scope, x), {ceil_div(height, 2), ceil_div(width, 2)}, {.antialias = true});
      x = with_channels(scope, x, channels(level));
    }
    x = blocks(scope, x);
    const double cells = static_cast<double>(x.dim(1).size() * x.dim(2).size());
    const Variable basis = scope.variable("basis", {1, x.dim(1), x.dim(2), x.dim(3)},
                                          {initializers::random_normal(0, 1 / std::sqrt(cells))});
    const Tensor features = sum(x * basis.value(), {1, 2});
    Tensor logit = linear(scope, features, 1, "logit");
    const Tensor condition = condition_vector(conditions);
    if (!condition) return logit;
    const std::int64_t units = options_.condition_units;
    const Tensor match =
        linear(scope, features, units, "features") * linear(scope, condition, units, "condition");
    return logit + sum(match, {1}, true) / std::sqrt(static_cast<double>(units));
  }

 private:
  static constexpr std::int64_t kGroupChannels = 16;

  static Initializer scaled(double gain) {
    if (gain == 0) return initializers::zeros();
    return initializers::variance_scaling(
        {.scale = gain * gain, .distribution = initializers::Distribution::untruncated_normal});
  }

  static Tensor linear(const Scope& scope, const Tensor& x, std::int64_t units, const char* name) {
    return layers::dense(scope, x,
                         {.units = units, .use_bias = false, .kernel_initializer = scaled(1), .name = name});
  }

  static Tensor convolve(const Scope& scope, const Tensor& x, std::int64_t filters, double gain) {
    return layers::conv2d(
        scope, x,
        {.filters = filters, .kernel_size = 1, .use_bias = false, .kernel_initializer = scaled(gain)});
  }

  static Tensor with_channels(const Scope& scope, const Tensor& x, std::int64_t count) {
    return channels_in(x) == count ? x : convolve(scope, x, count, 1);
  }

  std::int64_t channels(std::int64_t level) const {
    return std::max<std::int64_t>(options_.width >> std::max<std::int64_t>(level - 3, 0), 1);
  }

  /// Each block starts as the identity, and smaller in a deeper network, which so needs no normalisation.
  Tensor blocks(const Scope& scope, Tensor x) const {
    const auto depth = static_cast<double>((growth_.levels + 1) * options_.blocks);
    const double gain = std::sqrt(2 / (1 + kLeak * kLeak) / std::sqrt(depth));
    const std::int64_t inner = 2 * channels_in(x);
    for (std::int64_t block = 0; block < options_.blocks; ++block) {
      const Scope own = scope.in_unique("block");
      layers::Conv2dOptions layer{.filters = inner,
                                  .kernel_size = 1,
                                  .padding = Padding::same,
                                  .activation = leaky_relu(kLeak),
                                  .kernel_initializer = scaled(gain)};
      const Tensor expanded = layers::conv2d(own, x, layer);
      layer.kernel_size = 3;
      layer.groups = inner % kGroupChannels == 0 ? inner / kGroupChannels : 1;
      x = x + convolve(own, layers::conv2d(own, expanded, layer), channels_in(x), 0);
    }
    return x;
  }

  gan::R3GanOptions options_;
  Growth growth_;
};

}  // namespace
}  // namespace detail::inline libestimators

GeneratorFn gan::r3gan_generator(const R3GanOptions& options) {
  return std::bind_front(&detail::R3Gan::generator, detail::R3Gan(options));
}

DiscriminatorFn gan::r3gan_discriminator(const R3GanOptions& options) {
  return std::bind_front(&detail::R3Gan::discriminator, detail::R3Gan(options));
}

}  // namespace lockstep
