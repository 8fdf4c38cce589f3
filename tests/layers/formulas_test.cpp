// Optimizers, losses and batch norm against the formulas of Keras 3, worked out on scalars.

#include <algorithm>
#include <cmath>
#include <numbers>

#include "base/parse.h"
#include "layers/bench.h"
#include "lockstep/detail/registries.h"
#include "lockstep/gradients.h"
#include "lockstep/layers.h"
#include "lockstep/losses.h"
#include "support/rejects.h"

namespace lockstep::test {
namespace {

struct Weight {
  double value = 0, first = 0, second = 0, peak = 0;
};
using ScalarRule = std::function<void(Weight&, double gradient, int iteration)>;

/// Minimizes sum(w^4) / 4, whose gradient w^3 shrinks fast enough for amsgrad to matter.
void expect_follows(const std::string& settings, const ScalarRule& rule) {
  SCOPED_TRACE(settings);
  Bench bench;
  const auto start = [](const RandomKey&, const Shape&, DType) { return tensor({3}, {1, -0.5, 0.01}); };
  const Variable w = bench.root().variable("w", {3}, {start});
  const Tensor loss = sum(square(square(w.value()))) / 4;
  detail::make_optimizer(detail::optimizer_schema().check(detail::parse(settings)))
      .minimize(bench.root().in("optimizer"), loss, {w});
  std::vector<Weight> weights = {{1}, {-0.5}, {0.01}};
  for (int iteration = 1; iteration <= 6; ++iteration) {
    bench.run(loss);
    Numbers expected;
    for (Weight& weight : weights) {
      rule(weight, std::pow(weight.value, 3), iteration);
      expected.push_back(weight.value);
    }
    ASSERT_TRUE(near(bench.read("w"), expected)) << "at iteration " << iteration;
  }
}

ScalarRule sgd_rule(double rate, double momentum, bool nesterov) {
  return [=](Weight& w, double g, int) {
    w.first = momentum * w.first - rate * g;
    w.value += nesterov ? momentum * w.first - rate * g : w.first;
  };
}

ScalarRule adam_rule(double rate, double beta_1, double beta_2, double epsilon, bool amsgrad) {
  return [=](Weight& w, double g, int t) {
    w.first = beta_1 * w.first + (1 - beta_1) * g;
    w.second = beta_2 * w.second + (1 - beta_2) * g * g;
    w.peak = amsgrad ? std::max(w.peak, w.second) : w.second;
    const double alpha = rate * std::sqrt(1 - std::pow(beta_2, t)) / (1 - std::pow(beta_1, t));
    w.value -= alpha * w.first / (std::sqrt(w.peak) + epsilon);
  };
}

ScalarRule adadelta_rule(double rate, double rho, double epsilon) {
  return [=](Weight& w, double g, int) {
    w.first = rho * w.first + (1 - rho) * g * g;
    const double delta = -std::sqrt(w.second + epsilon) * g / std::sqrt(w.first + epsilon);
    w.second = rho * w.second + (1 - rho) * delta * delta;
    w.value += rate * delta;
  };
}

TEST(Optimizers, Sgd) {
  expect_follows("{type: sgd}", sgd_rule(0.01, 0, false));
  expect_follows("{type: sgd, learning_rate: 0.1, momentum: 0.9}", sgd_rule(0.1, 0.9, false));
  expect_follows("{type: sgd, learning_rate: 0.1, momentum: 0.9, nesterov: true}", sgd_rule(0.1, 0.9, true));
}

TEST(Optimizers, Adam) {
  expect_follows("{type: adam}", adam_rule(0.001, 0.9, 0.999, 1e-7, false));
  expect_follows("{type: adam, learning_rate: 0.2, beta_1: 0, beta_2: 0.5, epsilon: 0.01}",
                 adam_rule(0.2, 0, 0.5, 0.01, false));
  expect_follows("{type: adam, learning_rate: 0.2, beta_2: 0.5, epsilon: 0.01, amsgrad: true}",
                 adam_rule(0.2, 0.9, 0.5, 0.01, true));
}

TEST(Optimizers, Adadelta) {
  expect_follows("{type: adadelta, learning_rate: 1}", adadelta_rule(1, 0.95, 1e-7));
  expect_follows("{type: adadelta, rho: 0.5, epsilon: 0.01}", adadelta_rule(0.001, 0.5, 0.01));
}

TEST(Optimizers, LeaveFrozenAndUnusedVariablesAlone) {
  Bench bench;
  const Scope root = bench.root();
  const Tensor loss = root.variable("used", {}, {initializers::ones()}).value() *
                      root.variable("frozen", {}, {initializers::constant(2), false}).value();
  root.variable("unused", {}, {initializers::ones()});
  optimizers::sgd({.learning_rate = 0.1}).minimize(root.in("optimizer"), loss, root.variables());
  bench.run(loss);
  EXPECT_TRUE(near(bench.read("used"), {0.8}));
  EXPECT_EQ(bench.read("frozen"), Numbers{2});
  EXPECT_EQ(bench.read("unused"), Numbers{1});
}

TEST(Optimizers, RefuseWhatCannotBeMinimized) {
  const Scope root = Bench().root();
  const Variable w = root.variable("w", {2});
  EXPECT_TRUE(rejects([&] { optimizers::sgd().minimize(root.in("a"), w.value(), {w}); }, {"scalar", "[2]"}));
  EXPECT_TRUE(rejects([&] { optimizers::sgd().minimize(root.in("b"), constant(1), {w}); }, {"none of"}));
  EXPECT_TRUE(rejects([] { optimizers::adam({.beta_2 = 1}); }, {"beta_2", "found 1"}));
  EXPECT_TRUE(rejects([] { optimizers::sgd({.learning_rate = -1}); }, {"learning_rate", "found -1"}));
}

Numbers value_of(const Tensor& x) { return Bench().run(x); }

TEST(Losses, CrossEntropyOfLogits) {
  const Tensor logits = tensor({2, 3}, {1, 2, 3, 0, -200, 0});
  const Numbers expected = {std::log(std::numbers::e + std::exp(2) + std::exp(3)) - 3,
                            200 + std::numbers::ln2};
  const Tensor ids = constant(Array({2}, std::vector{2, 1}));
  const Tensor targets = tensor({2, 3}, {0, 0, 1, 0, 1, 0});
  EXPECT_TRUE(near(value_of(losses::sparse_categorical_crossentropy(ids, logits, true)), expected));
  EXPECT_TRUE(near(value_of(losses::categorical_crossentropy(targets, logits, true)), expected));
  // Clipping the probabilities would cap the second at 16.1.
  EXPECT_TRUE(near(value_of(losses::sparse_categorical_crossentropy(ids, softmax(logits))), expected));
  EXPECT_TRUE(near(value_of(losses::categorical_crossentropy(targets, softmax(logits))), expected));
}

TEST(Losses, SparseCrossEntropyAllowsClassesThatAreRuledOut) {
  const Tensor logits = tensor({1, 3}, {0, -INFINITY, 0});
  const Tensor loss =
      losses::sparse_categorical_crossentropy(constant(Array({1}, std::vector{2})), logits, true);
  EXPECT_TRUE(near(value_of(loss), {std::numbers::ln2}));
  EXPECT_TRUE(near(value_of(gradients(loss, {logits})[0]), {0.5, 0, -0.5}));
}

TEST(Losses, CrossEntropyOfProbabilitiesNormalizesAndClips) {
  const Tensor scores = tensor({2, 2}, {0.2, 0.6, 1, 0});
  const Numbers expected = {-std::log(0.75), -std::log(1e-7)};
  const Tensor ids = constant(Array({2, 1}, std::vector{1, 1}));
  EXPECT_TRUE(near(value_of(losses::sparse_categorical_crossentropy(ids, scores)), expected));
  EXPECT_TRUE(
      near(value_of(losses::categorical_crossentropy(tensor({2, 2}, {0, 1, 0, 1}), scores)), expected));
}

TEST(Losses, BinaryCrossEntropy) {
  const Tensor labels = tensor({2, 2}, {1, 0, 0.25, 1});
  const auto entropy = [](double y, double p) { return -y * std::log(p) - (1 - y) * std::log(1 - p); };
  EXPECT_TRUE(near(value_of(losses::binary_crossentropy(labels, tensor({2, 2}, {0.9, 0.2, 0.4, 0}))),
                   {(entropy(1, 0.9) + entropy(0, 0.2)) / 2, (entropy(0.25, 0.4) + entropy(1, 1e-7)) / 2}));
  const Tensor logits = tensor({2, 2}, {std::log(9), -std::log(4), 0, -100});
  const Numbers expected = {(entropy(1, 0.9) + entropy(0, 0.2)) / 2, (entropy(0.25, 0.5) + 100) / 2};
  EXPECT_TRUE(near(value_of(losses::binary_crossentropy(labels, logits, true)), expected));
  EXPECT_TRUE(near(value_of(losses::binary_crossentropy(labels, sigmoid(logits))), expected));
}

TEST(Losses, ErrorsAreMeansOverTheLastAxisAndNeverBroadcast) {
  const Tensor labels = tensor({2, 2}, {1, 2, 3, 4});
  const Tensor predictions = tensor({2, 2}, {2, 0, 3, 7});
  EXPECT_TRUE(near(value_of(losses::mean_squared_error(labels, predictions)), {2.5, 4.5}));
  EXPECT_TRUE(near(value_of(losses::mean_absolute_error(labels, predictions)), {1.5, 1.5}));
  const Tensor column = tensor({2}, {1, 2});
  EXPECT_TRUE(near(value_of(losses::mean_squared_error(column, tensor({2, 1}, {3, 5}))), {4, 9}));
  EXPECT_TRUE(rejects([&] { losses::mean_squared_error(column, predictions); }, {"[2, 2]", "found [2]"}));
}

TEST(BatchNorm, TrainingUsesTheBatchAndMovesTheBiasedStatistics) {
  Bench bench;
  const Tensor y = layers::batch_norm(bench.root(), tensor({2, 2}, {1, 10, 3, 30}), {.name = "n"});
  bench.run(y);
  EXPECT_TRUE(near(bench.read("n/moving_mean"), {0.02, 0.2}));
  EXPECT_TRUE(near(bench.read("n/moving_variance"), {1, 1.99}));
  bench.write("n/gamma", {2, 3});
  bench.write("n/beta", {-1, 1});
  const double a = 2 / std::sqrt(1.001);
  const double b = 30 / std::sqrt(100.001);
  EXPECT_TRUE(near(bench.run(y), {-a - 1, -b + 1, a - 1, b + 1}));
  EXPECT_TRUE(near(bench.read("n/moving_mean"), {0.02 * 0.99 + 0.02, 0.2 * 0.99 + 0.2}));
}

TEST(BatchNorm, InferenceUsesTheMovingStatisticsAndKeepsThem) {
  Bench bench(Mode::predict);
  const Tensor y = layers::batch_norm(bench.root(), tensor({2, 1}, {1, 7}), {.epsilon = 1, .name = "n"});
  bench.run(y);
  bench.write("n/moving_mean", {3});
  bench.write("n/moving_variance", {3});
  EXPECT_TRUE(near(bench.run(y), {-1, 2}));
  EXPECT_EQ(bench.read("n/moving_mean"), Numbers{3});
}

TEST(BatchNorm, WorksOnAnyAxis) {
  Bench bench;
  const Tensor x = tensor({2, 2, 2}, {1, 2, 10, 20, 3, 4, 30, 40});
  const Numbers y = bench.run(layers::batch_norm(bench.root(), x, {.axis = 1, .momentum = 0, .name = "n"}));
  EXPECT_TRUE(near(bench.read("n/moving_mean"), {2.5, 25}));
  EXPECT_TRUE(near(bench.read("n/moving_variance"), {1.25, 125}));
  const double a = 1 / std::sqrt(1.251);
  const double b = 1 / std::sqrt(125.001);
  EXPECT_TRUE(near(y, {-1.5 * a, -0.5 * a, -15 * b, -5 * b, 0.5 * a, 1.5 * a, 5 * b, 15 * b}));
}

TEST(BatchNorm, ASingleRowAndALargeMeanStayAccurate) {
  Bench bench;
  EXPECT_EQ(bench.run(layers::batch_norm(bench.root(), tensor({1, 1}, {5}))), Numbers{0});
  Bench far;
  far.run(layers::batch_norm(far.root(), tensor({2, 1}, {9999, 10001}), {.momentum = 0, .name = "n"}));
  EXPECT_TRUE(near(far.read("n/moving_variance"), {1}));
}

TEST(BatchNorm, MomentumWarmsUpToItsValue) {
  Bench bench;
  const Tensor x = tensor({2, 1}, {90, 110}) * cast(bench.root().step() + 1, DType::float32);
  const Tensor y =
      layers::batch_norm(bench.root(), x, {.momentum = 0.015, .warm_up_momentum = true, .name = "n"});
  double moving = 0;
  for (int step = 0; step < 6; ++step) {
    bench.run(y);
    const double momentum = std::min(0.015, step / (step + 200.0));
    moving = moving * momentum + 100 * (step + 1) * (1 - momentum);
    EXPECT_TRUE(near(bench.read("n/moving_mean"), {moving})) << "at step " << step;
  }
}

TEST(BatchNorm, CallsInOneStepUpdateInTheirOrder) {
  Bench bench;
  const auto call = [&](double value) {
    return layers::batch_norm(bench.root().in("d", Reuse::automatic), tensor({1, 1}, {value}),
                              {.momentum = 0.5, .name = "n"});
  };
  const Tensor first = call(4);
  bench.run(call(16) + first);
  EXPECT_TRUE(near(bench.read("d/n/moving_mean"), {9}));
}

TEST(Optimizers, EveryVersionOfAVariableThatTheLossReadCounts) {
  Bench bench;
  const Variable w = bench.root().variable("w", {}, {initializers::constant(3)});
  const Tensor before = w.value() * 2;
  w.assign(minimum(w.value(), 1));
  const Tensor loss = before + w.value() * 5;
  optimizers::sgd({.learning_rate = 0.1}).minimize(bench.root().in("optimizer"), loss, {w});
  bench.run(loss);
  EXPECT_TRUE(near(bench.read("w"), {1 - 0.1 * (2 + 5)}));
}

}  // namespace
}  // namespace lockstep::test
