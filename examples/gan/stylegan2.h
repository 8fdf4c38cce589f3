// StyleGAN2 (Karras et al., 2020) for pictures of 32 by 32, without style mixing and the path length penalty.
// stylegan2.cpp trains it.
#pragma once

#include <lockstep/lockstep.h>

#include <cmath>
#include <numbers>
#include <string>

namespace stylegan2 {

using namespace lockstep;

inline constexpr std::int64_t kLatent = 64;

inline Tensor activated(const Tensor& x) { return leaky_relu(x, 0.2) * std::numbers::sqrt2; }

// The equalised learning rate: kernels start with a variance of 1, and are scaled where they are used.

inline Tensor equalized(const Scope& scope, const Shape& shape) {
  const Tensor kernel =
      scope.variable("kernel", shape, {.initializer = initializers::random_normal(0, 1)}).value();
  return kernel * rsqrt(element_count({shape.begin(), shape.end() - 1}, kernel.dtype()));
}

inline Tensor linear(const Scope& scope, const Tensor& x, Dim units) {
  return matmul(x, equalized(scope, {x.dim(-1), units})) + scope.variable("bias", {units}).value();
}

inline Tensor convolve(const Scope& scope, const Tensor& x, Dim filters, Dim size) {
  const Tensor kernel = equalized(scope, {size, size, x.dim(-1), filters});
  return conv2d(x, kernel, {.padding = Padding::same}) + scope.variable("bias", {filters}).value();
}

inline Tensor styled(const Scope& scope, const Tensor& x, const Tensor& w, std::int64_t filters) {
  const Tensor y = layers::modulated_conv2d(scope, x, linear(scope.in("style"), w, x.dim(-1)) + 1,
                                            {.filters = filters,
                                             .kernel_size = 3,
                                             .kernel_initializer = initializers::random_normal(0, 1),
                                             .name = "conv"});
  const Tensor noise = random_normal(scope.random(), {y.dim(0), y.dim(1), y.dim(2), 1}, y.dtype());
  return activated(y + noise * scope.variable("noise_strength", {}).value());
}

inline Tensor generator(const Scope& scope, const Tensor& z) {
  Tensor w = z * rsqrt(mean(square(z), {1}, true) + 1e-8);
  for (int layer = 0; layer < 2; ++layer) w = activated(linear(scope.in_unique("mapping"), w, kLatent));
  const Tensor start =
      scope.variable("start", {4, 4, 64}, {.initializer = initializers::random_normal(0, 1)}).value();
  Tensor x = broadcast_to(start, {z.dim(0), 4, 4, 64});
  Tensor image;
  for (const auto& [size, filters] : {std::pair(4, 64), {8, 64}, {16, 32}, {32, 16}}) {
    const Scope block = scope.in("size" + std::to_string(size));
    if (image) x = styled(block.in("up"), resize(x, size), w, filters);
    x = styled(block.in("same"), x, w, filters);
    const Tensor style = reshape(linear(block.in("rgb_style"), w, filters) + 1, {-1, 1, 1, filters});
    const Tensor colours = convolve(block.in("rgb"), x * style, 3, 1);
    image = image ? resize(image, size) + colours : colours;
  }
  return image;
}

inline Tensor discriminator(const Scope& scope, const Tensor& image) {
  Tensor x = activated(convolve(scope.in("rgb"), image, 16, 1));
  for (const int filters : {32, 64, 64}) {
    const Scope block = scope.in_unique("block");
    const Tensor skip = convolve(block.in("skip"), average_pool2d(x, 2, 2), filters, 1);
    x = activated(convolve(block.in("same"), x, x.dim(-1), 3));
    x = activated(convolve(block.in("down"), average_pool2d(x, 2, 2), filters, 3));
    x = (x + skip) / std::numbers::sqrt2;
  }
  x = activated(convolve(scope.in("last"), layers::minibatch_stddev(x, 4), 64, 3));
  return linear(scope.in("score"), activated(linear(scope.in("hidden"), layers::flatten(x), 64)), 1);
}

/// The R1 penalty runs on every `r1_every`-th step, with that many times its weight; 0 leaves it out.
inline ModelFn model(std::int64_t r1_every = 16) {
  return [r1_every](const Scope& scope, const Features& features, const Features& /*labels*/) {
    keep_average(scope.in("generator"), {.decay = 0.995});
    const Tensor real = features["image"] * 2 - 1;
    const auto generate = [=](const Tensor& z) {
      return generator(scope.in("generator", Reuse::automatic), z);
    };
    const auto fake = [=] {
      return generate(random_normal(scope.random(), {real.dim(0), kLatent}, real.dtype()));
    };
    const auto score = [=](const Tensor& x) {
      return discriminator(scope.in("discriminator", Reuse::automatic), x);
    };
    if (scope.mode() == Mode::predict)
      return EstimatorSpec{.predictions = {{"image", generate(prediction_input(scope, "z", {kLatent}))}}};

    const auto discriminator_loss = [=] {
      const Tensor on_fake = mean(softplus(score(fake())));
      return on_fake + mean(softplus(-score(real)));
    };
    if (scope.mode() == Mode::eval) return EstimatorSpec{.loss = discriminator_loss()};
    const auto r1 = [=] {
      const Tensor penalty = mean(sum(square(gradients(score(real), {real})[0]), {1, 2, 3}));
      add_summary(scope, "gradient_norm", Summary::scalar(sqrt(penalty)));
      return penalty * (0.1 / 2 * static_cast<double>(r1_every));
    };
    const Optimizer adam = optimizers::adam({.learning_rate = 0.0025, .beta_1 = 0, .beta_2 = 0.99});
    EstimatorSpec spec{.phases = {{"discriminator", discriminator_loss, adam, "discriminator"}}};
    if (r1_every > 0)
      spec.phases.push_back(
          {.name = "r1", .loss = r1, .every = r1_every, .shares_optimizer_with = "discriminator"});
    spec.phases.push_back({"generator", [=] { return mean(softplus(-score(fake()))); }, adam, "generator"});
    return spec;
  };
}

}  // namespace stylegan2
