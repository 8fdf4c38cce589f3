// Initializers by their distributions, and regularizers.

#include "lockstep/initializers.h"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "base/parse.h"
#include "layers/bench.h"
#include "lockstep/detail/registries.h"
#include "support/rejects.h"

namespace lockstep::test {
namespace {

detail::Setting argument(const std::string& text) { return detail::parse("{x: " + text + "}")["x"]; }

Tensor first_value(const Bench& bench, const std::string& settings, const Shape& shape) {
  const Initializer initializer =
      detail::make_initializer(detail::initializer_schema().check(argument(settings)));
  return bench.root().in_unique("w").variable("w", shape, {initializer}).value();
}

Numbers drawn(const std::string& settings, const Shape& shape) {
  Bench bench;
  return bench.run(first_value(bench, settings, shape));
}

using Cdf = std::function<double(double)>;

Cdf uniform(double low, double high) {
  return [=](double x) { return (x - low) / (high - low); };
}

Cdf normal(double mean, double stddev) {
  return [=](double x) { return (1 + std::erf((x - mean) / stddev / std::numbers::sqrt2)) / 2; };
}

Cdf truncated(double mean, double stddev) {
  return [=](double x) { return 0.5 + (normal(mean, stddev)(x) - 0.5) / std::erf(std::numbers::sqrt2); };
}

/// Kolmogorov and Smirnov's test, which a true sample fails once in 100,000 times.
testing::AssertionResult follows(Numbers values, const Cdf& cdf) {
  std::ranges::sort(values);
  const auto count = static_cast<double>(values.size());
  double gap = 0;
  double seen = 0;
  for (const double value : values) gap = std::max(gap, std::abs(cdf(value) - ++seen / count));
  if (gap < 2.5 / std::sqrt(count)) return testing::AssertionSuccess();
  return testing::AssertionFailure() << "the distributions are " << gap << " apart";
}

TEST(Initializers, DrawFromKerasDistributions) {
  constexpr double kIn = 3 * 3 * 30;
  constexpr double kOut = 3 * 3 * 90;
  const auto flat = [](double variance) {
    return uniform(-std::sqrt(3 * variance), std::sqrt(3 * variance));
  };
  const auto bell = [](double variance) { return truncated(0, std::sqrt(variance) / 0.879626); };
  const std::vector<std::pair<std::string, Cdf>> cases = {
      {"random_uniform", uniform(-0.05, 0.05)},
      {"{type: random_uniform, minval: 1, maxval: 3}", uniform(1, 3)},
      {"random_normal", normal(0, 0.05)},
      {"{type: truncated_normal, mean: 1, stddev: 2}", truncated(1, 2)},
      {"glorot_uniform", flat(2 / (kIn + kOut))},
      {"glorot_normal", bell(2 / (kIn + kOut))},
      {"he_uniform", flat(2 / kIn)},
      {"he_normal", bell(2 / kIn)},
      {"lecun_uniform", flat(1 / kIn)},
      {"lecun_normal", bell(1 / kIn)},
      {"variance_scaling", bell(1 / kIn)},
      {"{type: variance_scaling, scale: 5, mode: fan_out, distribution: untruncated_normal}",
       normal(0, std::sqrt(5 / kOut))},
  };
  for (const auto& [settings, cdf] : cases)
    EXPECT_TRUE(follows(drawn(settings, {3, 3, 30, 90}), cdf)) << settings;
}

TEST(Initializers, TruncatedNormalReachesTwoDeviationsAndNoFurther) {
  const auto [low, high] = std::ranges::minmax(drawn("{type: truncated_normal, stddev: 1}", {20000}));
  EXPECT_NEAR(low, -1.995, 0.005);
  EXPECT_NEAR(high, 1.995, 0.005);
}

TEST(Initializers, Constants) {
  EXPECT_EQ(drawn("ones", {2}), (Numbers{1, 1}));
  EXPECT_EQ(drawn("{type: constant, value: -3}", {}), Numbers{-3});
  EXPECT_EQ(drawn("{type: identity, gain: 2}", {2, 3}), (Numbers{2, 0, 0, 0, 2, 0}));
}

TEST(Initializers, OrthogonalIsOrthogonal) {
  for (const Shape& shape : {Shape{1, 1}, Shape{150, 150}, Shape{40, 160}, Shape{3, 3, 5, 7}}) {
    Bench bench;
    const Tensor q = reshape(first_value(bench, "{type: orthogonal, gain: 2}", shape), {-1, shape.back()});
    const bool tall = q.dim(0).size() >= q.dim(1).size();
    const Tensor products = matmul(q, q, tall, !tall) / 4;
    EXPECT_TRUE(near(bench.run(products), drawn("identity", products.shape()))) << to_string(shape);
  }
}

// Each coordinate of a random direction in three dimensions is uniform. Wrong signs would skew the diagonal.
TEST(Initializers, OrthogonalFavoursNoDirection) {
  Bench bench;
  Tensors matrices;
  for (int index = 0; index < 100; ++index) {
    matrices.push_back(
        bench.root().variable(std::to_string(index), {3, 3}, {initializers::orthogonal()}).value());
  }
  const Numbers values = bench.run(concat(matrices, 0));
  for (std::size_t element = 0; element < 9; ++element) {
    Numbers sample;
    for (std::size_t at = element; at < values.size(); at += 9) sample.push_back(values[at]);
    EXPECT_TRUE(follows(sample, uniform(-1, 1))) << element;
  }
}

TEST(Initializers, RefuseWhatDoesNotFit) {
  EXPECT_TRUE(rejects([] { drawn("he_nromal", {2}); }, {"x:", "he_normal"}));
  EXPECT_TRUE(rejects([] { drawn("{type: random_uniform, minval: 1}", {2}); }, {"x:", "minval", "found 1"}));
  EXPECT_TRUE(rejects([] { drawn("orthogonal", {2}); }, {"orthogonal", "[2]"}));
  EXPECT_TRUE(rejects([] { drawn("identity", {2, 2, 2}); }, {"identity", "[2, 2, 2]"}));
}

TEST(Regularizers, GiveKerasPenalties) {
  const auto penalty = [](const std::string& settings) {
    return Bench().run(detail::make_regularizer(argument(settings))(tensor({2, 1}, {3, -4})));
  };
  EXPECT_TRUE(near(penalty("l1"), {0.07}));
  EXPECT_TRUE(near(penalty("l2"), {0.25}));
  EXPECT_TRUE(near(penalty("{type: l1_l2, l1: 1, l2: 2}"), {57}));
  EXPECT_FALSE(detail::make_regularizer({}));
  EXPECT_TRUE(rejects([] { regularizers::l2(-1); }, {"l2", "found -1"}));
}

}  // namespace
}  // namespace lockstep::test
