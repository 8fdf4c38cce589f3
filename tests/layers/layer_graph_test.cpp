// A job's `layers`. What each layer computes is checked against Keras in tests/interop.

#include "lockstep/detail/layer_graph.h"

#include <gtest/gtest.h>

#include <set>

#include "base/parse.h"
#include "layers/bench.h"
#include "lockstep/layers.h"
#include "lockstep/optimizers.h"
#include "support/harness.h"
#include "support/rejects.h"
#include "support/scratch_dir.h"

namespace lockstep::test {
namespace {

using Lines = std::vector<std::string>;

Tensor build(const Scope& scope, const std::string& layers, const std::vector<ModelInputValue>& inputs,
             const Lines& freeze = {}) {
  const Setting model = Setting::map({{"layers", schema::list(layer_schema()).check(parse(layers))}});
  Freezing freezing(scope, freeze);
  const Tensor output = build_model(scope, model, inputs, {.freezing = &freezing}).front().tensor;
  freezing.require_all_used();
  return output;
}

Numbers applied(const std::string& layers, const Tensor& x, Mode mode = Mode::predict) {
  Bench bench(mode);
  return bench.run(build(bench.root(), layers, {{"x", {x}}}));
}

/// From ids of [batch, 4] to [batch, 3].
constexpr const char* kEveryType = R"(
- {type: reference_batch, size: 3}
- {type: embedding, input_dim: 5, output_dim: 4, embeddings_initializer: he_normal}
- {type: virtual_batch_normalization, epsilon: 0.1, name: unmasked}
- {type: embedding, input_dim: 5, output_dim: 4, mask_zero: true, inputs: reference_batch, name: masked}
- {type: add, inputs: [unmasked, masked]}
- {type: group_normalization, groups: 2, epsilon: 0.1}
- {type: instance_normalization, epsilon: 0.1}
- {type: spatial_dropout1d, rate: 0.2}
- {type: batch_normalization, name: words}
- {type: lstm, units: 4, return_sequences: true, return_state: true, dropout: 0.1, recurrent_dropout: 0.1}
- {type: gru, units: 4, return_sequences: true, initial_state: lstm:2, kernel_regularizer: l2}
- {type: bidirectional, layer: {type: simple_rnn, units: 2, return_sequences: true}}
- {type: time_distributed, layer: {type: model, layers: [{type: dense, units: 4}, {type: dropout, rate: 0.1}]}}
- {type: multi_head_attention, inputs: [time_distributed, words], num_heads: 2, key_dim: 2, dropout: 0.1}
- {type: attention, inputs: [multi_head_attention, words], use_causal_mask: true, use_scale: true}
- {type: layer_normalization, name: text}
- {type: masking, mask_value: 7}
- {type: global_average_pooling1d}
- {type: repeat_vector, n: 4}
- {type: up_sampling1d}
- {type: zero_padding1d, padding: [1, 0]}
- {type: conv1d, filters: 4, kernel_size: 2, padding: causal, activation: {type: leaky_relu}}
- {type: max_pooling1d}
- {type: conv1d_transpose, filters: 4, kernel_size: 2, strides: 2, output_padding: 1}
- {type: cropping1d, cropping: [0, 1]}
- {type: average_pooling1d, name: other}
- {type: add, inputs: [text, other]}
- {type: subtract, inputs: [add, words]}
- {type: multiply, inputs: [subtract, other]}
- {type: average, inputs: [multiply, text, words]}
- {type: maximum, inputs: [average, other]}
- {type: minimum, inputs: [maximum, text]}
- {type: concatenate, inputs: [minimum, text]}
- {type: permute, dims: [2, 1]}
- {type: reshape, target_shape: [4, -1, 2]}
- {type: up_sampling2d, interpolation: bilinear}
- {type: conv2d, filters: 4, kernel_size: 2, groups: 2, activity_regularizer: l1}
- {type: prelu, shared_axes: [1, 2]}
- {type: depthwise_conv2d, kernel_size: 2, padding: same}
- {type: reuse, layer: depthwise_conv2d}
- {type: max_pooling2d}
- {type: zero_padding2d}
- {type: separable_conv2d, filters: 3, kernel_size: 2, activation: selu}
- {type: conv2d_transpose, filters: 3, kernel_size: 2, strides: 2}
- {type: cropping2d, cropping: [[0, 1], 1]}
- {type: spatial_dropout2d, rate: 0.2}
- {type: gaussian_noise, stddev: 0.1}
- {type: average_pooling2d, name: picture}
- {type: elu}
- {type: global_max_pooling2d}
- {type: global_average_pooling2d, inputs: picture, keepdims: true}
- {type: flatten}
- {type: global_max_pooling1d, inputs: text}
- {type: dense, units: 3}
- {type: constant, value: [1, 2, 3]}
- {type: operation, function: stack, axis: 1, inputs: [global_max_pooling2d, flatten, dense]}
- {type: operation, function: divide, inputs: [operation, constant]}
- {type: operation, function: sum, axis: 1}
- {type: normalization, mean: [1, 2, 3], variance: 4}
- {type: rescaling, scale: 0.5, offset: 2}
- {type: relu, max_value: 5, negative_slope: 0.1}
- {type: thresholded_relu, theta: 0.1}
- {type: leaky_relu}
- {type: layer_scale, init_values: 0.5}
- {type: dropout, rate: 0.1, noise_shape: [-1, 1]}
- {type: activation, activation: softsign}
- {type: identity}
- {type: softmax})";

/// The same, for the parts of transformers and of models that make pictures.
constexpr const char* kModernTypes = R"(
- {type: embedding, input_dim: 5, output_dim: 8, name: tokens, embeddings_initializer: he_normal}
- {type: integer_lookup, vocabulary: [3, 1], inputs: ids}
- {type: category_encoding, num_tokens: 3, output_mode: one_hot}
- {type: einsum_dense, equation: 'abc,cd->abd', output_shape: [4, 8], bias_axes: d}
- {type: unit_normalization}
- {type: dot, axes: 2, inputs: [unit_normalization, tokens]}
- {type: dense, units: 8}
- {type: learned_positions}
- {type: rotary_positions}
- {type: transformer_block, num_heads: 2, rotary: true, norm: rms, use_bias: false, dropout: 0.1}
- {type: rms_normalization, name: text}
- {type: tied_embedding, embedding: tokens}
- {type: padding1d, border: wrap}
- {type: flatten, name: condition}
- {type: dense, units: 2, bias_initializer: ones, name: style}
- {type: reshape, target_shape: [4, 4, 2], inputs: text}
- {type: random_flip}
- {type: random_brightness, factor: 0.1, value_range: [-9, 9]}
- {type: random_contrast, factor: 0.2, value_range: [-9, 9]}
- {type: random_translation, height_factor: 0.2, width_factor: [0, 0.3], fill_mode: constant}
- {type: random_rotation, factor: 0.1}
- {type: random_zoom, height_factor: 0.2, fill_mode: nearest}
- {type: modulated_conv2d, filters: 4, kernel_size: 3, inputs: [random_zoom, style]}
- {type: conditional_normalization, statistics: layer, inputs: [modulated_conv2d, condition]}
- {type: pixel_shuffle, factor: 2}
- {type: padding2d, border: reflect}
- {type: resizing, height: 8, width: 9, antialias: true}
- {type: random_crop, height: 7, width: 8}
- {type: center_crop, height: 6, width: 8}
- {type: minibatch_stddev, group_size: 3}
- {type: pixel_unshuffle, factor: 2}
- {type: reshape, target_shape: [3, 4, 4, 2]}
- {type: conv3d, filters: 3, kernel_size: [2, 1, 3], padding: same}
- {type: max_pooling3d, pool_size: [1, 2, 1]}
- {type: average_pooling3d, padding: same, name: volume}
- {type: global_max_pooling3d}
- {type: global_average_pooling3d, inputs: volume}
- {type: add, inputs: [global_max_pooling3d, global_average_pooling3d]}
- {type: softmax})";

TEST(YamlLayers, EveryTypeIsInAModelOfTheTests) {
  const Schema layers = layer_schema();
  for (const schema::Variant& type : layers.rules().variants) {
    if (type.name == "plugin" || type.name == "pretrained") continue;  // they need files, and have own tests
    EXPECT_TRUE(cat(kEveryType, kModernTypes).find("type: " + type.name) != std::string::npos)
        << type.name << " is not tested";
  }
}

void expect_to_train_alike(const char* layers) {
  const auto trace = std::make_shared<Trace>(Mode::train);
  const Scope root = trace->root();
  const Tensor y = build(root, layers, {{"ids", {input("ids", {DType::int32, {kB, 4}})}}});
  ASSERT_EQ(y.shape(), (Shape{kB, 3}));
  const Tensor loss = trace->with_penalties(root, -mean(log(slice(y, 1, 0, 1))));
  optimizers::sgd({.learning_rate = 1}).minimize(root.in("optimizer"), loss, root.variables());

  Feed feed{.batch = 5, .inputs = {{"ids", random_array(DType::int32, {5, 4}, 1, 0, 5)}}};
  const Graph initialization = trace->initialization();
  Tensors first_values;
  for (const Update& update : initialization.updates()) first_values.push_back(update.value);
  const Arrays values = run(Graph(first_values), {}).outputs;
  for (const Update& update : initialization.updates())
    feed.variables[update.variable] = values[feed.variables.size()];

  const Graph step({loss}, trace->updates());
  const Outcome alone = run(step, feed, judge(), 2);
  const Outcome shared = run(step, feed, {.ranks = 3}, 2);
  EXPECT_TRUE(close(shared.all(), alone.all(), 1e-4));
  EXPECT_TRUE(shared.report.fallbacks.empty()) << to_string(shared.report.fallbacks.front());
  for (const Variable& variable : root.variables()) {
    if (variable.name().ends_with("key/bias")) continue;  // a softmax cancels it
    EXPECT_FALSE(alone.variables.at(variable.name()) == feed.variables.at(variable.name()))
        << variable.name() << " did not train";
  }
}

TEST(YamlLayers, EveryTypeTrainsAlikeOnOneRankAndOnThree) {
  expect_to_train_alike(kEveryType);
  expect_to_train_alike(kModernTypes);
}

TEST(YamlLayers, ASoftmaxOverFeaturesIgnoresAMaskOfSteps) {
  const Tensor x = constant(floats({1, 2, 4}, {1, 1, 1, 1, 0, 0, 0, 0}));
  EXPECT_EQ(applied("[{type: masking}, {type: softmax}]", x), Numbers(8, 0.25));
  EXPECT_EQ(applied("[{type: masking}, {type: softmax, axis: 1}]", x), (Numbers{1, 1, 1, 1, 0, 0, 0, 0}));
}

TEST(YamlLayers, ALookupRefusesIntegersThatFloat32HasRounded) {
  const std::string lookup = "[{type: integer_lookup, vocabulary: [20240100, 20240101]}]";
  const Tensor exact = constant(Array({1, 1}, std::vector<std::int64_t>{20240101}));
  EXPECT_EQ(applied(lookup, exact), Numbers{2});
  EXPECT_TRUE(rejects([&] { applied(lookup, cast(cast(exact, DType::float32), DType::int64)); },
                      {"20240100", "int64"}));
}

TEST(YamlLayers, OperationsTakeTheirKeys) {
  const Tensor x = constant(floats({1, 4}, {2.5, -1.5, 7, 0}));
  const auto of = [&](const std::string& keys) { return applied("[{type: operation, " + keys + "}]", x); };
  EXPECT_EQ(of("function: round"), (Numbers{2, -2, 7, 0}));
  EXPECT_EQ(of("function: cumsum, axis: 1"), (Numbers{2.5, 1, 8, 8}));
  EXPECT_EQ(of("function: argsort, axis: -1"), (Numbers{1, 3, 0, 2}));
  EXPECT_EQ(of("function: argmin, axis: 1, keepdims: true"), (Numbers{1}));
  EXPECT_EQ(of("function: tile, repeats: 2"), (Numbers{2.5, -1.5, 7, 0, 2.5, -1.5, 7, 0}));
  EXPECT_EQ(of("function: einsum, subscripts: 'bi,bi->b', inputs: [x, x]"), (Numbers{57.5}));
  EXPECT_TRUE(rejects([&] { of("function: sort"); }, {"sort needs the key 'axis'"}));
}

TEST(YamlLayers, TheManualListsEveryLayerAndArgument) {
  const std::string manual = read_text(SOURCE_DIR "/docs/layers.md");
  const Schema layers = layer_schema();
  std::set<std::string> words;
  for (const schema::Variant& type : layers.rules().variants) {
    words.insert(type.name);
    for (const schema::Field& field : layers.rules().fields_of(type)) {
      // The manual names each weight, and says once which arguments go with one.
      if (!field.name.ends_with("_initializer") && !field.name.ends_with("_regularizer"))
        words.insert(field.name);
      if (field.name == "function")
        words.insert(field.schema.rules().words.begin(), field.schema.rules().words.end());
    }
  }
  for (const std::string& word : words)
    EXPECT_TRUE(manual.find('`' + word + '`') != std::string::npos) << word;
}

TEST(YamlLayers, LeakyReluHasTheTwoDefaultSlopesOfKeras) {
  EXPECT_TRUE(near(applied("[{type: leaky_relu}]", tensor({1, 2}, {-10, 2})), {-3, 2}));
  EXPECT_TRUE(
      near(applied("[{type: activation, activation: leaky_relu}]", tensor({1, 2}, {-10, 2})), {-2, 2}));
}

TEST(YamlLayers, GiveTheValuesThatKerasGives) {
  const Tensor x = tensor({1, 4}, {-4, -0.5, 1, 7});
  const auto activated = [&](const std::string& name) {
    return applied("[{type: activation, activation: " + name + "}]", x);
  };
  EXPECT_TRUE(near(activated("hard_sigmoid"), {0, 2.5 / 6, 4.0 / 6, 1}));
  EXPECT_TRUE(near(activated("keras2_hard_sigmoid"), {0, 0.4, 0.7, 1}));
  EXPECT_TRUE(near(activated("hard_silu"), {0, -1.25 / 6, 4.0 / 6, 7}));
  EXPECT_TRUE(near(activated("silu"), {-0.07194484, -0.18877033, 0.7310586, 6.9936227}));
  EXPECT_TRUE(near(activated("gelu"), {-0.00012668, -0.15426877, 0.8413447, 7}));
  EXPECT_TRUE(near(activated("selu"), {-1.7258986, -0.69175819, 1.050701, 7.354907}));
  EXPECT_TRUE(near(applied("[{type: thresholded_relu}]", x), {0, 0, 0, 7}));
  EXPECT_TRUE(near(
      applied("[{type: average_pooling2d, pool_size: 3, strides: 1, padding: same}]", full({1, 2, 2, 1}, 1)),
      {1, 1, 1, 1}));
  for (const auto& [extra, size] : {std::pair{"null", 10U}, {"0", 9U}, {"1", 10U}}) {
    const std::string layer = cat(
        "[{type: conv1d_transpose, filters: 1, kernel_size: 3, strides: 2, padding: same, output_padding: ",
        extra, "}]");
    EXPECT_EQ(applied(layer, full({1, 5, 1}, 1)).size(), size);
  }
}

TEST(YamlLayers, IndexAsNumPyDoes) {
  const auto picked = [](const std::string& index) {
    return applied("[{type: operation, function: get_item, index: [':', '" + index + "']}]",
                   tensor({1, 6}, {0, 1, 2, 3, 4, 5}));
  };
  EXPECT_EQ(picked("-2"), (Numbers{4}));
  EXPECT_EQ(picked("1:-1:3"), (Numbers{1, 4}));
  EXPECT_EQ(picked("4:0:-2"), (Numbers{4, 2}));
  EXPECT_EQ(picked("99:-99:-4"), (Numbers{5, 1}));
  EXPECT_EQ(picked("-99:2"), (Numbers{0, 1}));
  EXPECT_TRUE(rejects([&] { picked("6"); }, {"no position 6"}));
}

TEST(YamlLayers, AFrozenBatchNormKeepsItsStatistics) {
  const std::string layers =
      "[{type: model, name: base, layers: [{type: batch_normalization, epsilon: 3}]}, {type: layer_scale, "
      "init_values: 1}]";
  Bench bench;
  EXPECT_TRUE(
      near(bench.run(build(bench.root(), layers, {{"x", {tensor({2, 1}, {2, 6})}}}, {"ba*"})), {1, 3}));
  EXPECT_EQ(bench.read("base/batch_normalization/moving_mean"), Numbers{0});
  EXPECT_EQ(bench.variables().front(), "base/batch_normalization/gamma [1] frozen");
  EXPECT_EQ(bench.variables().back(), "layer_scale/gamma [1]");
  EXPECT_TRUE(
      rejects([&] { build(Bench().root(), layers, {{"x", {full({2, 1}, 1)}}}, {"bass"}); }, {"'bass'"}));
}

TEST(YamlLayers, TrainingOverridesTheMode) {
  const Tensor ones = full({1, 40}, 1);
  EXPECT_EQ(applied("[{type: dropout, rate: 0.5, training: false}]", ones, Mode::train), Numbers(40, 1));
  EXPECT_NE(applied("[{type: dropout, rate: 0.5, training: true}]", ones), Numbers(40, 1));
}

TEST(YamlLayers, BadWiringIsLocated) {
  const auto building = [](const std::string& layers) {
    return
        [=] { build(Bench().root(), layers, {{"left", {full({1, 2}, 1)}}, {"right", {full({1, 3}, 1)}}}); };
  };
  EXPECT_TRUE(rejects(building("[{type: flatten}]"), {"job.yaml:1", "left, right"}));
  EXPECT_TRUE(rejects(building("[{type: flatten, inputs: lefft}]"), {"job.yaml:1", "'lefft'", "left"}));
  EXPECT_TRUE(rejects(building("[{type: flatten, inputs: 'left:1'}]"), {"job.yaml:1", "1 output"}));
  EXPECT_TRUE(rejects(building("[{type: flatten, inputs: ''}]"), {"job.yaml:1", "''"}));
  EXPECT_TRUE(rejects(building("[{type: flatten, inputs: [left, right]}]"), {"job.yaml:1", "one input"}));
  EXPECT_TRUE(rejects(building("[{type: flatten, inputs: left, name: right}]"), {"job.yaml:1", "taken"}));
  EXPECT_TRUE(rejects(building("[{type: add, inputs: [left, right]}]"), {"job.yaml:1", "[1, 2]", "[1, 3]"}));
  EXPECT_TRUE(rejects(building("[{type: reuse, layer: dense, inputs: left}]"), {"job.yaml:1", "'dense'"}));
  EXPECT_TRUE(
      rejects(building("[{type: dense, units: 1, inputs: left}, {type: reuse, layer: dense, inputs: right}]"),
              {"'dense/kernel'", "reused"}));
  EXPECT_TRUE(rejects(building("[{type: normalization, inputs: left}]"), {"job.yaml:1", "no mean"}));
}

TEST(YamlLayers, RefuseKeysThatDoNothingAndAbsurdSizes) {
  const auto building = [](const std::string& layers) {
    return [=] { build(Bench().root(), layers, {{"x", {full({1, 2, 3}, 1)}}}); };
  };
  EXPECT_TRUE(rejects(building("[{type: operation, function: sqrt, axis: 1}]"), {"sqrt takes no axis"}));
  EXPECT_TRUE(
      rejects(building("[{type: time_distributed, layer: {type: flatten, inputs: x}}]"), {"`inputs`"}));
  EXPECT_TRUE(
      rejects(building("[{type: elu}, {type: reuse, layer: elu, trainable: false}]"), {"`trainable`"}));
  EXPECT_TRUE(rejects(building("[{type: dense, units: 1e5}, {type: dense, units: 1e6}]"),
                      {"'dense_1/kernel'", "too large"}));
}

TEST(YamlLayers, LargeIdsStayExact) {
  const std::string layers =
      "[{type: constant, value: 20000001}, {type: operation, function: subtract, inputs: [x, constant]}]";
  EXPECT_EQ(applied(layers, full({1, 1}, 20000004, DType::int32)), Numbers{3});
}

TEST(YamlLayers, EachParameterIsListedOnce) {
  const auto trace = std::make_shared<Trace>(Mode::train);
  build(trace->root(),
        "[{type: model, layers: [{type: bidirectional, layer: {type: simple_rnn, units: 1}}]}]",
        {{"x", {full({1, 2, 3}, 1)}}});
  std::int64_t total = 0;
  for (const LayerRecord& layer : trace->layers()) total += layer.trainable_parameters;
  EXPECT_EQ(total, 2 * (3 + 1 + 1));
}

TEST(RecurrentLayers, CompileToTheSameKernelsAtAnyLength) {
  const auto kernels = [](std::int64_t steps) {
    const auto trace = std::make_shared<Trace>(Mode::train);
    const Scope root = trace->root();
    const Tensor loss = mean(
        layers::bidirectional(root, float_input("x", {kB, steps, 2}), layers::lstm, {.units = 3}).output);
    optimizers::sgd().minimize(root.in("optimizer"), loss, root.variables());
    return explain(Graph({loss}, trace->updates()), 2).kernels.size();
  };
  EXPECT_EQ(kernels(5000), kernels(5));
}

}  // namespace
}  // namespace lockstep::test
