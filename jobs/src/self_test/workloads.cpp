#include "self_test/workloads.h"

#include "lockstep/detail/threefry.h"
#include "lockstep/dnn_classifier.h"
#include "lockstep/layers.h"
#include "lockstep/losses.h"
#include "lockstep/text_to_image_gan.h"

namespace lockstep::detail::inline libjobs {
namespace {

constexpr std::int64_t kBatches = 8;

Array noise(Dims dims, double scale = 1, std::uint64_t key = 0) {
  Array array(DType::float32, std::move(dims));
  std::uint64_t counter = 0;
  for (float& value : array.values<float>())
    value = static_cast<float>(scale * unit_interval(threefry(array.size() + key, counter++)));
  return array;
}

Array random_ids(Dims dims, std::int64_t count, std::uint64_t key = 0) {
  return noise(std::move(dims), static_cast<double>(count) - 0.5, key).cast(DType::int32);
}

/// Each has a colour of its own under its noise, so that they still differ after pooling.
Array pictures(std::int64_t count, std::int64_t side) {
  Array all = noise({count, side, side, 3}, 0.5);
  const Array colours = noise({count, 3}, 0.5);
  std::int64_t at = 0;
  for (float& value : all.values<float>()) {
    value += colours.values<float>()[at / (side * side * 3) * 3 + at % 3];
    ++at;
  }
  return all;
}

using Network = std::function<Tensor(const Scope&, const Tensor&)>;

/// The input is named "x", and the classes "label".
std::function<Estimator(RunConfig)> classifying(const Network& network, const Optimizer& optimizer) {
  const ModelFn model_fn = [=](const Scope& scope, const Features& features,
                               const Features& labels) -> EstimatorSpec {
    const Tensor logits = network(scope, features["x"]);
    if (scope.mode() == Mode::predict) return {.predictions = {{"logits", logits}}};
    return {.loss = mean(losses::sparse_categorical_crossentropy(labels["label"], logits, true)),
            .optimizer = optimizer};
  };
  return [model_fn](RunConfig config) { return Estimator(model_fn, std::move(config)); };
}

Tensor resnet(const Scope& scope, const Tensor& images, const ResnetSizes& sizes) {
  // With branches as strong as their shortcuts, the first gradients would be mostly rounding.
  constexpr double kBranchScale = 0.1;
  const auto normalized = [&](const Tensor& x, std::int64_t filters, std::int64_t size,
                              std::int64_t strides = 1, double scale = 1) {
    const Tensor y = layers::conv2d(scope, x,
                                    {.filters = filters,
                                     .kernel_size = size,
                                     .strides = strides,
                                     .padding = Padding::same,
                                     .use_bias = false});
    return layers::batch_norm(scope, y, {.gamma_initializer = initializers::constant(scale)});
  };
  Tensor x = max_pool2d(relu(normalized(images, sizes.width, 7, 2)), 3, 2, Padding::same);
  for (std::int64_t block = 0; block < 2 * sizes.stages; ++block) {
    const std::int64_t inner = sizes.width << block / 2, strides = block % 2 == 0 && block > 0 ? 2 : 1;
    const Tensor shortcut = block % 2 == 0 ? normalized(x, 4 * inner, 1, strides) : x;
    x = relu(normalized(relu(normalized(x, inner, 1, strides)), inner, 3));
    x = relu(normalized(x, 4 * inner, 1, 1, kBranchScale) + shortcut);
  }
  return layers::dense(scope, mean(x, {1, 2}), {.units = sizes.classes});
}

Tensor transformer(const Scope& scope, const Tensor& tokens, const TransformerSizes& sizes) {
  const std::int64_t width = sizes.heads * sizes.depth;
  Tensor x = layers::embedding(scope, tokens, {.input_dim = sizes.tokens, .output_dim = width});
  for (int block = 0; block < 2; ++block) {
    const Tensor normalized = layers::layer_norm(scope, x);
    x = x + layers::multi_head_attention(
                scope, {normalized, normalized},
                {.num_heads = sizes.heads, .key_dim = sizes.depth, .use_causal_mask = true})
                .output;
    const Tensor wide =
        layers::dense(scope, layers::layer_norm(scope, x), {.units = 4 * width, .activation = "gelu"});
    x = x + layers::dense(scope, wide, {.units = width});
  }
  return layers::dense(scope, layers::layer_norm(scope, x), {.units = sizes.tokens});
}

}  // namespace

Workload classifier_workload(const Dims& units, std::int64_t side, std::int64_t batch,
                             const Optimizer& optimizer) {
  const DnnClassifierOptions options{
      .hidden_units = units, .n_classes = 10, .optimizer = optimizer, .dropout = 0.1, .batch_norm = true};
  const std::int64_t rows = 4 * kBatches * batch;
  return {[=](RunConfig config) { return DnnClassifier(options, std::move(config)); },
          [=] {
            return data::from_arrays({{"image", noise({rows, side, side})}},
                                     {{"label", random_ids({rows}, 10)}})
                .shuffle()
                .batch(batch);
          }};
}

Workload gan_workload(GanSizes sizes, const Optimizer& optimizer) {
  TextToImageOptions options{.image_size = sizes.side,
                             .generator_width = sizes.generator,
                             .discriminator_width = sizes.discriminator};
  options.gan.generator_optimizer = options.gan.discriminator_optimizer = optimizer;
  options.gan.generator_average = 0;
  const std::int64_t rows = kBatches * sizes.batch;
  return {[=](const RunConfig& config) { return TextToImageGan(options, config); },
          [=] {
            return data::from_arrays(
                       {{"image", noise({rows, sizes.side, sizes.side, 3})}, {"caption", noise({rows, 256})}})
                .shuffle()
                .batch(sizes.batch);
          }};
}

Workload resnet_workload(ResnetSizes sizes, const Optimizer& optimizer) {
  const std::int64_t rows = 2 * sizes.batch;
  return {classifying([sizes](const Scope& scope, const Tensor& x) { return resnet(scope, x, sizes); },
                      optimizer),
          [=] {
            return data::from_arrays({{"x", pictures(rows, sizes.side)}},
                                     {{"label", random_ids({rows}, sizes.classes)}})
                .shuffle()
                .batch(sizes.batch);
          }};
}

Workload transformer_workload(TransformerSizes sizes, const Optimizer& optimizer) {
  const Dims dims = {kBatches * sizes.batch, sizes.length};
  return {classifying([sizes](const Scope& scope, const Tensor& x) { return transformer(scope, x, sizes); },
                      optimizer),
          [=] {
            return data::from_arrays({{"x", random_ids(dims, sizes.tokens)}},
                                     {{"label", random_ids(dims, sizes.tokens, 1)}})
                .shuffle()
                .batch(sizes.batch);
          }};
}

}  // namespace lockstep::detail::inline libjobs
