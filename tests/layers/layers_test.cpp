#include "lockstep/layers.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "layers/bench.h"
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

}  // namespace
}  // namespace lockstep::test
