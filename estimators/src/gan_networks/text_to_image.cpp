#include "lockstep/text_to_image_gan.h"

#include <algorithm>

#include "gan_networks/parts.h"
#include "lockstep/detail/text.h"
#include "lockstep/layers.h"

namespace lockstep {
namespace {

using detail::network_input;
using detail::normalized;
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

Tensor residual(const Scope& parent, const Tensor& x, const Normalization& norm) {
  const Scope scope = parent.in_unique("residual");
  const std::int64_t inner = channels(x) / 4;
  Tensor y = normalized(scope, convolve(scope, x, inner, 1, 1, leaky()), norm);
  y = normalized(scope, convolve(scope, y, inner, 3, 1, leaky()), norm);
  return x + normalized(scope, convolve(scope, y, channels(x), 3, 1, {}), norm);
}

Tensor read_words(const Scope& scope, const Tensor& ids, std::int64_t vocabulary_size,
                  const TextToImageOptions& options) {
  const Tensor vectors = layers::embedding(scope, ids,
                                           {.input_dim = vocabulary_size,
                                            .output_dim = options.word_size,
                                            .embeddings_initializer = initializers::random_normal(0, 1),
                                            .name = "words"});
  if (options.caption_encoder == CaptionEncoder::gru)
    return layers::gru(scope, vectors, {.units = options.word_size, .mask = greater(ids, 0), .name = "gru"})
        .output;
  const Tensor is_word = expand_dims(cast(greater(ids, 0), vectors.dtype()), -1);
  const Tensor total = sum(vectors * is_word, {1});
  return total / maximum(sum(is_word, {1}), 1);
}

/// An encoder's sentences have much in common. Less their running mean, and at a mean length of 1, their
/// differences reach the networks at the scale of one-hot classes.
Tensor standardized(const Scope& scope, const Tensor& sentences) {
  constexpr double kSlowestRate = 1e-3, kTiny = 1e-6;
  const Variable centre = scope.variable("mean", {sentences.dim(1)}, {.trainable = false});
  const Variable spread = scope.variable("squared_length", {}, {initializers::ones(), false});
  if (scope.training()) {
    const Tensor rate = maximum(1 / (1 + cast(scope.step(), sentences.dtype())), kSlowestRate);
    centre.assign(centre.value() + (mean(sentences, {0}) - centre.value()) * rate);
    spread.assign(spread.value() +
                  (mean(sum(square(sentences - centre.value()), {1})) - spread.value()) * rate);
  }
  return (sentences - centre.value()) * rsqrt(spread.value() + kTiny);
}

Features encode_sentences(const Pretrained& encoder, const Scope& root, const Features& conditions) {
  const Tensor sentences = encoder(root.frozen(), conditions["caption"], {.name = "text_encoder"});
  // Encoders are trained on the angles between sentences, and not on their lengths.
  const Tensor directions = sentences * rsqrt(sum(square(sentences), {1}, true) + 1e-12);
  return Features({{"caption", standardized(root.in("sentences"), directions)}}, "conditions");
}

Features embed_caption(const TextToImageOptions& options, const Normalization& norm, const Scope& scope,
                       const Features& conditions) {
  const auto& [name, given, vocabulary_size] = conditions.at("caption");
  if (given.rank() != 2)
    reject("expected 'caption' to be text or an embedding of shape [B, size], found ", given.shape());
  if (vocabulary_size == 0 && options.caption_encoder == CaptionEncoder::gru)
    reject("the GRU encoder reads words, but the captions are precomputed embeddings");
  const Tensor caption = network_input(scope, given, name, norm);
  return Features({{name, vocabulary_size > 0 ? read_words(scope, caption, vocabulary_size, options)
                                              : cast(caption, scope.float_type())}});
}

Tensor compress_caption(const Scope& scope, const Features& embedded, const TextToImageOptions& options) {
  return layers::dense(scope, embedded.only(),
                       {.units = options.caption_units, .activation = leaky(), .name = "caption"});
}

Tensor generator(const TextToImageOptions& options, const Scope& scope, const Tensor& noise,
                 const Features& caption) {
  const Normalization& norm = options.generator_normalization;
  const std::int64_t width = options.generator_width;
  Tensor x =
      concat({network_input(scope, noise, "noise", norm), compress_caption(scope, caption, options)}, 1);
  if (options.generator_architecture == GeneratorArchitecture::dcgan)
    return tanh(detail::dcgan_generator(
        scope, x, {options.image_size.height, options.image_size.width, kColours}, width, norm));
  x = normalized(scope, layers::dense(scope, x, {.units = kSeedSize * kSeedSize * 8 * width}), norm);
  x = residual(scope, reshape(x, {x.dim(0), kSeedSize, kSeedSize, 8 * width}), norm);
  x = residual(scope, normalized(scope, enlarge(scope, x, 4 * width, {}), norm), norm);
  while (height(x) < options.image_size.height / 2) {
    x = normalized(scope, enlarge(scope, x, std::max<std::int64_t>(channels(x) / 2, 1), leaky()), norm);
  }
  return enlarge(scope, x, kColours, "tanh");
}

Tensor discriminator(const TextToImageOptions& options, const Scope& scope, const Tensor& image,
                     const Features& caption) {
  const Normalization& norm = options.discriminator_normalization;
  Tensor x = network_input(scope, image, "image", norm);
  x = convolve(scope, x, options.discriminator_width, 4, 2, leaky());
  while (height(x) > kSeedSize) {
    const bool last = height(x) == 2 * kSeedSize;
    x = normalized(scope, convolve(scope, x, 2 * channels(x), 4, 2, last ? Activation() : leaky()), norm);
  }
  const Tensor features = residual(scope, x, norm);

  x = detail::with_vector_at_each_pixel(features, compress_caption(scope, caption, options));
  x = normalized(scope, convolve(scope, x, channels(features), 1, 1, leaky()), norm);
  Tensor logit =
      layers::flatten(layers::conv2d(scope, x, {.filters = 1, .kernel_size = kSeedSize, .name = "logit"}));
  if (!options.projection) return logit;
  return logit + detail::projection_logit(scope, mean(leaky()(features), {1, 2}), caption.only());
}

ModelFn model_fn(const TextToImageOptions& options, const RunConfig& config) {
  const auto [rows, columns] = options.image_size;
  const bool has_residual_network =
      !options.discriminator ||
      (!options.generator && options.generator_architecture == GeneratorArchitecture::residual);
  if (has_residual_network && (rows != columns || (rows != 32 && rows != 64 && rows != 128))) {
    reject("expected an image_size of 32, 64 or 128, found ", rows,
           rows == columns ? "" : detail::cat(" by ", columns),
           "; for other sizes, give both networks another architecture than residual");
  }
  detail::GanNetworks networks{
      {options.generator ? options.generator : std::bind_front(generator, options),
       std::bind_front(embed_caption, options, options.generator_normalization)},
      {options.discriminator ? options.discriminator : std::bind_front(discriminator, options),
       std::bind_front(embed_caption, options, options.discriminator_normalization)}};
  if (options.text_encoder)
    networks.shared_encoder = std::bind_front(encode_sentences, *options.text_encoder);
  const auto design = [networks](const Shape& /*samples*/) { return networks; };
  return detail::gan_model_fn(design, options.gan, config);
}

}  // namespace

TextToImageGan::TextToImageGan(const TextToImageOptions& options, const RunConfig& config)
    : GanEstimator(model_fn(options, config), options.gan, config) {}

}  // namespace lockstep
