// A variational autoencoder for grey pictures of 28 by 28 (Kingma and Welling, 2014). vae.cpp trains it.
#pragma once

#include <lockstep/lockstep.h>

namespace vae {

using namespace lockstep;

inline constexpr std::int64_t kLatent = 16;

inline layers::Conv2dOptions window(std::int64_t filters, std::int64_t strides,
                                    const Activation& activation) {
  return {.filters = filters, .kernel_size = 3, .strides = strides, .activation = activation};
}

/// The mean and the logarithm of the variance.
inline Tensors encode(const Scope& scope, const Tensor& image) {
  Tensor x = expand_dims(image, -1);
  for (const int filters : {16, 32}) x = layers::conv2d(scope, x, window(filters, 2, "silu"));
  return split(layers::dense(scope, layers::flatten(x), {.units = 2 * kLatent}), 2, 1);
}

/// A logit for each pixel.
inline Tensor decode(const Scope& scope, const Tensor& latent) {
  const auto reflected = [](const Tensor& x) {
    return layers::padding(x, {{1, 1}, {1, 1}}, Border::reflect);
  };
  Tensor x =
      reshape(layers::dense(scope, latent, {.units = 7 * 7 * 32, .activation = "silu"}), {-1, 7, 7, 32});
  x = layers::conv2d(scope, reflected(resize(x, 14)), window(32, 1, "silu"));
  return squeeze(pixel_shuffle(layers::conv2d(scope, reflected(x), window(4, 1, {})), 2), {-1});
}

inline EstimatorSpec model_fn(const Scope& scope, const Features& features, const Features& /*labels*/) {
  if (scope.mode() == Mode::predict)
    return {.predictions = {{"image", sigmoid(decode(scope.in("decoder"),
                                                     prediction_input(scope, "latent", {kLatent})))}}};

  const Tensor& image = features["image"];
  const Tensors code = encode(scope.in("encoder"), image);
  const Tensor noise = random_normal(scope.random(), code[0].shape(), image.dtype());
  const Tensor logits = decode(scope.in("decoder"), code[0] + noise * exp(code[1] / 2));
  const Tensor reconstruction = mean(sum(softplus(logits) - image * logits, {1, 2}));
  const Tensor divergence = mean(sum(square(code[0]) + exp(code[1]) - code[1] - 1, {1})) / 2;
  add_summary(scope, "divergence", Summary::scalar(divergence));
  // The prior gains weight slowly, so that the decoder first learns to read the code.
  const Tensor weight = schedules::value(scope, schedules::linear({.from = 0.1, .to = 1, .steps = 1000}));
  return {.loss = reconstruction + (scope.training() ? weight * divergence : divergence),
          .optimizer = optimizers::adam({.learning_rate = 0.002})};
}

}  // namespace vae
