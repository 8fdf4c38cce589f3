#include <algorithm>

#include "gan_networks/parts.h"
#include "lockstep/detail/text.h"
#include "lockstep/gan_networks.h"

namespace lockstep {
namespace detail::inline libestimators {
namespace {

class FastGan {
 public:
  FastGan(const gan::FastGanOptions& options, const Scope& scope, const Tensor& noise,
          const Tensor& condition)
      : options_(options), scope_(scope), code_(unit_rms(noise)) {
    if (condition) code_ = concat({code_, encoded(scope.in("condition"), condition)}, 1);
    if (options.modulation)
      style_ = leaky_relu(layers::dense(scope, code_, {.units = kStyleUnits, .name = "style"}), kLeak);
  }

  Tensor images() const {
    const Growth growth(options_.image_size);
    const Dims seed = {growth.seed.height, growth.seed.width, 2 * channels(0)};
    const Tensor start =
        layers::dense(scope_, code_, {.units = element_count(seed), .use_bias = false, .name = "seed"});
    Tensors maps = {activated(scope_, layers::reshape_examples(start, seed))};
    for (std::int64_t level = 1; level <= growth.levels; ++level) {
      const Scope own = scope_.in_unique("stage");
      Tensor x = activated(own, doubling_convolution(own, maps.back(), 2 * channels(level)));
      for (std::int64_t block = 1; block < options_.blocks; ++block) {
        x = activated(own, layers::conv2d(own, x,
                                          {.filters = 2 * channels(level),
                                           .kernel_size = 3,
                                           .padding = Padding::same,
                                           .use_bias = false}));
      }
      maps.push_back(level < kGateDistance ? x : x * gate(own, maps[level - kGateDistance], channels(level)));
    }
    return tanh(growth.cropped(layers::conv2d(
        scope_, maps.back(),
        {.filters = options_.channels, .kernel_size = 3, .padding = Padding::same, .name = "image"})));
  }

 private:
  static constexpr std::int64_t kStyleUnits = 128;
  static constexpr std::int64_t kGateDistance = 4;  // the map of 4 pixels gates that of 64

  static Tensor unit_rms(const Tensor& x) { return x * rsqrt(mean(square(x), {1}, true) + 1e-8); }

  /// The result has a small, fixed length. A condition that may grow displaces the noise, and then each has
  /// only one image.
  Tensor encoded(const Scope& scope, Tensor x) const {
    constexpr double kScale = 0.3;
    if (scope.training() && options_.condition_noise > 0)
      x = x + random_normal(scope.random(), x.shape(), x.dtype()) * options_.condition_noise;
    const Initializer small = initializers::random_normal(0, 0.01);
    for (const Initializer& start : {small, initializers::he_normal()})
      x = leaky_relu(layers::dense(scope, x, {.units = kStyleUnits, .kernel_initializer = start}), kLeak);
    return unit_rms(
               layers::dense(scope, x, {.units = options_.condition_units, .kernel_initializer = small})) *
           kScale;
  }

  std::int64_t channels(std::int64_t level) const {
    return options_.width << std::max<std::int64_t>(4 - level, 0);
  }

  /// Normalises, modulates, and lets one half of the channels gate the other.
  Tensor activated(const Scope& scope, Tensor x) const {
    x = normalized(scope, x, options_.normalization);
    if (style_) {
      const auto from_style = [&] {
        return per_channel(layers::dense(
            scope, style_, {.units = channels_in(x), .kernel_initializer = initializers::zeros()}));
      };
      x = x * (1 + from_style());
      x = x + from_style();
    }
    const Tensors halves = split(x, 2, 3);
    return halves[0] * sigmoid(halves[1]);
  }

  /// FastGAN's skip-layer excitation.
  static Tensor gate(const Scope& scope, const Tensor& coarse, std::int64_t channels) {
    const Tensor pooled = layers::flatten(resize(coarse, 4, {.antialias = true}));
    const Tensor hidden = layers::dense(scope, pooled, {.units = channels, .activation = "swish"});
    return per_channel(layers::dense(scope, hidden, {.units = channels, .activation = "sigmoid"}));
  }

  const gan::FastGanOptions& options_;
  Scope scope_;
  Tensor code_, style_;
};

}  // namespace
}  // namespace detail::inline libestimators

GeneratorFn gan::fastgan_generator(const FastGanOptions& options) {
  detail::require_positive({{"channels", options.channels},
                            {"width", options.width},
                            {"blocks", options.blocks},
                            {"condition_units", options.condition_units}});
  if (!(options.condition_noise >= 0))
    detail::reject("expected a condition_noise of 0 or more, found ", options.condition_noise);
  detail::refuse_virtual_batch_norm(options.normalization, "FastGAN's generator");
  return [options](const Scope& scope, const Tensor& noise, const Features& conditions) {
    return detail::FastGan(options, scope, noise, detail::condition_vector(conditions)).images();
  };
}

}  // namespace lockstep
