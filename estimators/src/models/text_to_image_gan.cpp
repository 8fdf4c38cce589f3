#include "lockstep/text_to_image_gan.h"

#include <algorithm>

#include "lockstep/detail/text.h"
#include "lockstep/layers.h"

namespace lockstep {
namespace {

using detail::reject;

constexpr std::int64_t kSeedSize = 4;  // the height and width at which the networks meet the caption
constexpr std::int64_t kColours = 3;

Activation leaky() { return leaky_relu(0.2); }

std::int64_t channels(const Tensor& x) { return x.dim(-1).size(); }
std::int64_t height(const Tensor& x) { return x.dim(1).size(); }

Tensor convolve(const Scope& scope, const Tensor& x, std::int64_t filters, std::int64_t size,
                std::int64_t stride, const Activation& activation) {
  return layers::conv2d(scope, x,
                        {.filters = filters,
                         .kernel_size = size,
                         .strides = stride,
                         .padding = Padding::same,
                         .activation = activation});
}

Tensor enlarge(const Scope& scope, const Tensor& x, std::int64_t filters, const Activation& activation) {
  return layers::conv2d_transpose(scope, x,
                                  {.filters = filters,
                                   .kernel_size = 3,
                                   .strides = 2,
                                   .padding = Padding::same,
                                   .activation = activation});
}

Tensor residual(const Scope& parent, const Tensor& x) {
  const Scope scope = parent.in_unique("residual");
  const std::int64_t inner = channels(x) / 4;
  Tensor y = layers::batch_norm(scope, convolve(scope, x, inner, 1, 1, leaky()));
  y = layers::batch_norm(scope, convolve(scope, y, inner, 3, 1, leaky()));
  return x + layers::batch_norm(scope, convolve(scope, y, channels(x), 3, 1, {}));
}

Tensor mean_word_vector(const Scope& scope, const Features::Feature& caption, std::int64_t word_size) {
  const Tensor vectors = layers::embedding(scope, caption.tensor,
                                           {.input_dim = caption.vocabulary_size,
                                            .output_dim = word_size,
                                            .embeddings_initializer = initializers::random_normal(0, 1),
                                            .name = "words"});
  const Tensor is_word = expand_dims(cast(greater(caption.tensor, 0), vectors.dtype()), -1);
  const Tensor total = sum(vectors * is_word, {1});
  return total / maximum(sum(is_word, {1}), 1);
}

Tensor encode_caption(const Scope& scope, const Features& conditions, const TextToImageOptions& options) {
  const Features::Feature& caption = conditions.at("caption");
  if (caption.tensor.rank() != 2) {
    reject("expected 'caption' to be text or an embedding of shape [B, size], found ",
           caption.tensor.shape());
  }
  const Tensor embedding =
      caption.vocabulary_size > 0 ? mean_word_vector(scope, caption, options.word_size) : caption.tensor;
  return layers::dense(scope, embedding,
                       {.units = options.caption_units, .activation = leaky(), .name = "caption"});
}

Tensor generator(const Scope& scope, const Tensor& noise, const Features& conditions,
                 const TextToImageOptions& options) {
  const std::int64_t width = options.generator_width;
  Tensor x = concat({noise, encode_caption(scope, conditions, options)}, 1);
  x = layers::batch_norm(scope, layers::dense(scope, x, {.units = kSeedSize * kSeedSize * 8 * width}));
  x = residual(scope, reshape(x, {x.dim(0), kSeedSize, kSeedSize, 8 * width}));
  x = residual(scope, layers::batch_norm(scope, enlarge(scope, x, 4 * width, {})));
  while (height(x) < options.image_size / 2) {
    x = layers::batch_norm(scope, enlarge(scope, x, std::max<std::int64_t>(channels(x) / 2, 1), leaky()));
  }
  return enlarge(scope, x, kColours, "tanh");
}

Tensor discriminator(const Scope& scope, const Tensor& image, const Features& conditions,
                     const TextToImageOptions& options) {
  Tensor x = convolve(scope, image, options.discriminator_width, 4, 2, leaky());
  while (height(x) > kSeedSize) {
    const bool last = height(x) == 2 * kSeedSize;
    x = layers::batch_norm(scope, convolve(scope, x, 2 * channels(x), 4, 2, last ? Activation() : leaky()));
  }
  x = residual(scope, x);

  const Tensor text = encode_caption(scope, conditions, options);
  const Tensor tiled = broadcast_to(reshape(text, {text.dim(0), 1, 1, text.dim(1)}),
                                    {text.dim(0), kSeedSize, kSeedSize, text.dim(1)});
  x = layers::batch_norm(scope, convolve(scope, concat({x, tiled}, -1), channels(x), 1, 1, leaky()));
  return layers::flatten(layers::conv2d(scope, x, {.filters = 1, .kernel_size = kSeedSize, .name = "logit"}));
}

}  // namespace

TextToImageGan::TextToImageGan(const TextToImageOptions& options, RunConfig config)
    : GanEstimator(
          [options](const Scope& scope, const Tensor& noise, const Features& conditions) {
            return generator(scope, noise, conditions, options);
          },
          [options](const Scope& scope, const Tensor& image, const Features& conditions) {
            return discriminator(scope, image, conditions, options);
          },
          options.gan, std::move(config)) {
  if (options.image_size != 32 && options.image_size != 64 && options.image_size != 128) {
    reject("expected an image_size of 32, 64 or 128, found ", options.image_size);
  }
}

}  // namespace lockstep
