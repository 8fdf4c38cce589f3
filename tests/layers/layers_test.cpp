#include "lockstep/layers.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "layers/bench.h"
#include "lockstep/detail/registries.h"
#include "settings/parse.h"
#include "support/rejects.h"

namespace lockstep::test {
namespace {

using Lines = std::vector<std::string>;

Numbers drawn(const Initializer& initializer, const Shape& shape) {
  Bench bench;
  return bench.run(bench.root().variable("w", shape, {initializer}).value());
}

void expect_spans(const Numbers& values, double low, double high) {
  const auto [least, most] = std::ranges::minmax(values);
  const double slack = (high - low) / 100;
  EXPECT_NEAR(least, low + slack, slack * 1.001);
  EXPECT_NEAR(most, high - slack, slack * 1.001);
}

TEST(Initializers, UniformOnesFillTheirLimits) {
  expect_spans(drawn(initializers::random_uniform(), {2000}), -0.05, 0.05);
  expect_spans(drawn(initializers::random_uniform(2, 3), {2000}), 2, 3);
  expect_spans(drawn(initializers::glorot_uniform(), {100, 50}), -0.2, 0.2);
  expect_spans(drawn(initializers::glorot_uniform(), {5, 3, 10, 30}), -0.1, 0.1);
  expect_spans(drawn(initializers::glorot_uniform(), {1200}), -0.05, 0.05);
}

TEST(Initializers, NormalHasItsMeanAndSpread) {
  const Numbers values = drawn(initializers::random_normal(3, 2), {10000});
  const double average = std::accumulate(values.begin(), values.end(), 0.0) / 10000;
  const double power = std::inner_product(values.begin(), values.end(), values.begin(), 0.0) / 10000;
  EXPECT_NEAR(average, 3, 0.1);
  EXPECT_NEAR(std::sqrt(power - average * average), 2, 0.1);
}

TEST(Layers, VariablesHaveTheNamesAndShapesOfKeras) {
  const Bench bench;
  const Scope net = bench.root().in("net");
  Tensor x = layers::conv2d(net, full({2, 8, 8, 3}, 1), {.filters = 4, .kernel_size = {3, 2}});
  x = layers::conv2d_transpose(net, x, {.filters = 5, .kernel_size = 3, .strides = 2, .use_bias = false});
  EXPECT_EQ(x.shape(), (Shape{2, 13, 15, 5}));
  x = layers::batch_norm(net, x, {.scale = false});
  layers::dense(net, layers::dense(net, x, {.units = 6}), {.units = 7, .use_bias = false});
  layers::embedding(net, full({2}, 0, DType::int32), {.input_dim = 9, .output_dim = 2, .name = "words"});
  EXPECT_EQ(bench.variables(),
            (Lines{"net/conv2d/kernel [3, 2, 3, 4]", "net/conv2d/bias [4]",
                   "net/conv2d_transpose/kernel [3, 3, 5, 4]", "net/batch_normalization/beta [5]",
                   "net/batch_normalization/moving_mean [5] frozen",
                   "net/batch_normalization/moving_variance [5] frozen", "net/dense/kernel [5, 6]",
                   "net/dense/bias [6]", "net/dense_1/kernel [6, 7]", "net/words/embeddings [9, 2]"}));
}

TEST(Layers, DenseActsOnTheLastAxis) {
  Bench bench;
  const Tensor y =
      layers::dense(bench.root(), tensor({1, 2, 2}, {1, 2, 3, 4}), {.units = 2, .activation = "relu"});
  bench.run(y);
  bench.write("dense/kernel", {1, -1, 10, -1});
  bench.write("dense/bias", {0.5, 5});
  EXPECT_TRUE(near(bench.run(y), {21.5, 2, 43.5, 0}));
}

TEST(Layers, DropoutActsInTrainingOnly) {
  const auto dropped = [](Mode mode) {
    Bench bench(mode);
    return bench.run(layers::dropout(bench.root(), full({1, 4000}, 3), {.rate = 0.25}));
  };
  const Numbers values = dropped(Mode::train);
  EXPECT_NEAR(std::ranges::count(values, 0), 1000, 120);
  EXPECT_TRUE(near({std::ranges::max(values)}, {4}));
  EXPECT_EQ(dropped(Mode::eval), Numbers(4000, 3));
}

TEST(Layers, ReuseSharesVariablesAndItsErrorsNameThem) {
  const Bench bench;
  const auto call = [&](const char* scope, Reuse reuse, std::int64_t units) {
    layers::dense(bench.root().in(scope, reuse), full({1, 2}, 1), {.units = units});
  };
  call("d", Reuse::no, 3);
  call("d", Reuse::yes, 3);
  EXPECT_EQ(bench.variables(), (Lines{"d/dense/kernel [2, 3]", "d/dense/bias [3]"}));
  EXPECT_TRUE(rejects([&] { call("d", Reuse::no, 3); }, {"'d/dense/kernel'"}));
  EXPECT_TRUE(rejects([&] { call("g", Reuse::yes, 3); }, {"'g/dense/kernel'"}));
  EXPECT_TRUE(rejects([&] { call("d", Reuse::yes, 4); }, {"'d/dense/kernel'", "[2, 3]", "[2, 4]"}));
}

TEST(Layers, BadArgumentsNameTheLayer) {
  const Scope net = Bench().root().in("net");
  const Tensor x = full({1, 2}, 1);
  EXPECT_TRUE(rejects([&] { layers::dense(net, x, {}); }, {"'net/dense'", "units"}));
  EXPECT_TRUE(rejects([&] { layers::conv2d(net, x, {.filters = 1, .kernel_size = 1}); },
                      {"'net/conv2d'", "found [1, 2]"}));
  EXPECT_TRUE(rejects([&] { layers::batch_norm(net, x, {.axis = 2}); }, {"'net/batch_normalization'"}));
  EXPECT_TRUE(rejects([] { Activation("rellu"); }, {"'rellu'", "relu"}));
}

std::vector<detail::LayerValue> build(const Bench& bench, const std::string& layers,
                                      std::vector<detail::LayerValue> features) {
  const detail::Setting settings = detail::schema::list(detail::layer_schema()).check(detail::parse(layers));
  return detail::build_layers(bench.root(), settings, std::move(features));
}

TEST(YamlLayers, EveryTypeBuilds) {
  Bench bench;
  const auto values = build(bench, R"(
- {type: embedding, inputs: ids, input_dim: 5, output_dim: 8}
- {type: reshape, target_shape: [4, -1, 2]}
- {type: conv2d, filters: 3, kernel_size: [2, 1], dilation_rate: [2, 1]}
- {type: conv2d_transpose, filters: 2, kernel_size: 3, strides: 2, padding: same}
- {type: batch_normalization}
- {type: leaky_relu}
- {type: flatten}
- {type: dropout, rate: 0.5}
- {type: dense, units: 3}
- {type: dense, units: 3, inputs: x}
- {type: add, inputs: [dense, dense_1, x]}
- {type: concatenate, inputs: [add, x]}
- {type: activation, activation: softmax, name: out})",
                            {{"ids", full({1, 3}, 4, DType::int32)}, {"x", full({1, 3}, 1)}});
  Lines shapes;
  shapes.reserve(values.size());
  for (const auto& [name, value] : values) shapes.push_back(name + ' ' + to_string(value.shape()));
  EXPECT_EQ(shapes,
            (Lines{"ids [1, 3]", "x [1, 3]", "embedding [1, 3, 8]", "reshape [1, 4, 3, 2]",
                   "conv2d [1, 2, 3, 3]", "conv2d_transpose [1, 4, 6, 2]", "batch_normalization [1, 4, 6, 2]",
                   "leaky_relu [1, 4, 6, 2]", "flatten [1, 48]", "dropout [1, 48]", "dense [1, 3]",
                   "dense_1 [1, 3]", "add [1, 3]", "concatenate [1, 6]", "out [1, 6]"}));
  EXPECT_TRUE(near(bench.run(sum(values.back().tensor)), {1}));
}

TEST(YamlLayers, LeakyReluHasTheTwoDefaultSlopesOfKeras) {
  const auto applied = [](const std::string& layers) {
    Bench bench;
    return bench.run(build(bench, layers, {{"x", tensor({1, 2}, {-10, 2})}}).back().tensor);
  };
  EXPECT_TRUE(near(applied("[{type: leaky_relu}]"), {-3, 2}));
  EXPECT_TRUE(near(applied("[{type: activation, activation: leaky_relu}]"), {-2, 2}));
}

TEST(YamlLayers, BadWiringIsLocated) {
  const auto building = [](const std::string& layers) {
    return [=] { build(Bench(), layers, {{"left", full({1, 2}, 1)}, {"right", full({1, 3}, 1)}}); };
  };
  EXPECT_TRUE(rejects(building("[{type: flatten}]"), {"job.yaml:1", "left, right"}));
  EXPECT_TRUE(rejects(building("[{type: flatten, inputs: lefft}]"), {"job.yaml:1", "'lefft'", "left"}));
  EXPECT_TRUE(rejects(building("[{type: flatten, inputs: [left, right]}]"), {"job.yaml:1", "one input"}));
  EXPECT_TRUE(rejects(building("[{type: flatten, inputs: left, name: right}]"), {"job.yaml:1", "taken"}));
  EXPECT_TRUE(rejects(building("[{type: add, inputs: [left, right]}]"), {"job.yaml:1", "[1, 2]", "[1, 3]"}));
}

}  // namespace
}  // namespace lockstep::test
