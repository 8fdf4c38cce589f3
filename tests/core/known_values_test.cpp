// Values that come from papers, other libraries and IEEE 754, not from Lockstep's reference back end.

#include <cmath>
#include <limits>
#include <numbers>
#include <numeric>

#include "lockstep/detail/threefry.h"
#include "support/harness.h"

namespace lockstep::test {
namespace {

constexpr float kInfinity = std::numeric_limits<float>::infinity();
constexpr float kNaN = std::numeric_limits<float>::quiet_NaN();

Tensor counting(Dims dims, float first = 0) {
  Array array(DType::float32, std::move(dims));
  std::iota(array.values<float>().begin(), array.values<float>().end(), first);
  return constant(std::move(array));
}

/// Without simplification, which would fold the constants before a back end saw them.
void expect_value(const Tensor& tensor, const Array& expected, double tolerance = 0) {
  for (const char* device : {"reference", "cpu"}) {
    const Machine machine{.device = device, .options = {.switches = {.simplify = false}}};
    EXPECT_TRUE(close(run(Graph({tensor}), {}, machine).outputs, {expected}, tolerance)) << device;
  }
}

TEST(KnownValues, ThreefryGivesTheAnswersOfRandom123) {
  EXPECT_EQ(threefry(0, 0), 0x99ba4efe'6b200159U);
  EXPECT_EQ(threefry(~0ULL, ~0ULL), 0xbb002be7'1cb996fcU);
  EXPECT_EQ(threefry(0x03707344'13198a2eU, 0x85a308d3'243f6a88U), 0x483df7a0'c4923a9cU);
}

TEST(KnownValues, ConvolutionsPadAsKerasDoes) {
  const Tensor kernel = counting({3, 3, 1, 1});
  expect_value(conv2d(full({1, 2, 2, 1}, 1), kernel, {2, Padding::same}), floats({1, 1, 1, 1}, {8}));
  EXPECT_EQ(conv2d_transpose(full({1, 5, 5, 1}, 1), kernel, {2, Padding::same}).shape(),
            (Shape{1, 10, 10, 1}));
}

TEST(KnownValues, ConvolutionsMatchPyTorch) {
  const Tensor kernel = counting({3, 3, 1, 1});
  expect_value(conv2d(counting({1, 4, 4, 1}), kernel, {2, Padding::same}),
               floats({1, 2, 2, 1}, {258, 186, 187, 113}));
  expect_value(conv2d_transpose(counting({1, 2, 2, 1}, 1), kernel, {2, Padding::same}),
               floats({1, 4, 4, 1}, {0, 1, 2, 2, 3, 4, 11, 8, 6, 10, 26, 18, 9, 12, 27, 16}));
}

TEST(KnownValues, VarianceIsBiased) {
  const Moments four = moments(counting({4, 1}, 1), {0});
  expect_value(four.mean, floats({1}, {2.5}));
  expect_value(four.variance, floats({1}, {1.25}));
  expect_value(moments(counting({1, 2, 2, 1}, 1), {0, 1, 2}).variance, floats({1}, {1.25}));
  expect_value(moments(counting({1, 1}, 9), {0}).variance, floats({1}, {0}));
}

TEST(KnownValues, VarianceSurvivesALargeMeanOnUnequalShards) {
  constexpr std::int64_t kRows = 4001;
  const Array x = random_array(DType::float32, {kRows, 3}, 1, 1e4 - 1.73, 1e4 + 1.73);
  Array variance(DType::float64, {3});
  for (int column = 0; column < 3; ++column) {
    double mean = 0;
    double spread = 0;
    for (int row = 0; row < kRows; ++row) mean += x.at(3 * row + column) / kRows;
    for (int row = 0; row < kRows; ++row) spread += std::pow(x.at(3 * row + column) - mean, 2) / kRows;
    variance.set(column, spread);
  }
  const Graph graph({moments(float_input("x", {kB, 3}), {0}).variance});
  for (const Machine& machine : {Machine{}, Machine{.threads = 2}, Machine{.ranks = 3}}) {
    EXPECT_TRUE(close(run(graph, {kRows, {{"x", x}}}, machine).outputs, {variance}, 1e-4));
  }
}

TEST(KnownValues, LargeNumbersFillAndSaturate) {
  const Tensor huge = full({2}, 0x1p64);
  expect_value(huge, floats({2}, {0x1p64, 0x1p64}));
  expect_value(cast(huge, DType::int64), floats({2}, {0x1p63, 0x1p63}));
  expect_value(cast(constant(floats({5}, {-1, 1.9, 300, kInfinity, kNaN})), DType::uint8),
               floats({5}, {0, 1, 255, 255, 0}));
}

TEST(KnownValues, ActivationsHoldFarFromZero) {
  const Tensor x = constant(floats({3}, {-1000, 0, 1000}));
  expect_value(sigmoid(x), floats({3}, {0, 0.5, 1}));
  expect_value(softmax(x), floats({3}, {0, 0, 1}));
  expect_value(log_softmax(x), floats({3}, {-2000, -1000, 0}));
  expect_value(softplus(x), floats({3}, {0, std::numbers::ln2_v<float>, 1000}), 1e-9);
  expect_value(gradients(softplus(x), {x})[0], floats({3}, {0, 0.5, 1}));
  expect_value(gradients(relu(x), {x})[0], floats({3}, {0, 0, 1}));
}

TEST(KnownValues, PrimitivesFollowIeeeOnSpecialValues) {
  const std::vector<float> special = {0,      -0.0F, 1,    -1,     0.5,       -2,         1e-30,
                                      -1e-30, 1e-8,  88.5, 89,     -80,       -104,       -1e4,
                                      1e30,   -1e30, 3e38, -3e38F, kInfinity, -kInfinity, kNaN};
  const std::int64_t count = std::ssize(special);
  const Tensor x = float_input("x", {count});
  const Tensor y = expand_dims(x, 1);
  const std::map<std::string, Tensor> results = {
      {"negate", -x},
      {"abs", abs(x)},
      {"sqrt", sqrt(x)},
      {"exp", exp(x)},
      {"log", log(x)},
      {"log1p", log1p(x)},
      {"tanh", tanh(x)},
      {"add", x + y},
      {"subtract", x - y},
      {"multiply", x * y},
      {"divide", x / y},
      {"maximum", maximum(x, y)},
      {"minimum", minimum(x, y)},
      {"less", less(x, y)},
      {"equal", equal(x, y)},
      {"select", select(less(x, 1), x, y)},
      {"relu", relu(x)},
      {"sigmoid", sigmoid(x)},
      {"softplus", softplus(x)},
      {"max", max(x + y, {0})},
      {"variance", moments(concat({expand_dims(x, 0), full({1, count}, 1)}, 0) * 1e-20, {0}).variance}};
  const Feed feed{1, {{"x", floats({count}, special)}}};
  for (const auto& [name, result] : results) {
    const Array expected = run(Graph({result}), feed, judge()).outputs[0];
    on_every_simd_target([&] {
      const Array found = run(Graph({result}), feed).outputs[0];
      for (std::int64_t at = 0; at < found.size(); ++at) {
        const double a = found.at(at);
        const double b = expected.at(at);
        const bool near = std::isfinite(b) && std::abs(a - b) <= 1e-6 * std::abs(b) + 2e-38;
        EXPECT_TRUE(near || a == b || (std::isnan(a) && std::isnan(b))) << cat(
            name, " of ", special[at % count], " and ", special[at / count], " is ", a, ", expected ", b);
      }
    });
  }
}

Arrays draw(const Graph& graph, std::int64_t batch, const Array& clock, const Machine& machine = {}) {
  return run(graph, {batch, {{kClockInput, clock}}}, machine).outputs;
}

TEST(Random, DrawsAreTheSameBitsOnEveryMachine) {
  const RandomKey key = test_key();
  const Graph graph({random_uniform(key, {kB, 1801}), random_normal(key, {3, kB}), random_uniform(key, {33}),
                     random_normal(key, {kB, 1801}), dropout(key, full({Dim::batch(3), 5}, 1), 0.5)});
  // In the second batch, the counter's low word wraps around.
  for (const std::int64_t first_example : {0L, (1L << 33) / 1801 - 1}) {
    const Array clock = clock_value(1, 2, first_example);
    const Arrays expected = draw(graph, 5, clock, judge());
    on_every_simd_target([&] { EXPECT_TRUE(draw(graph, 5, clock) == expected); });
    EXPECT_TRUE(draw(graph, 5, clock, {.threads = 3}) == expected);
    for (const int ranks : {2, 3, 7})
      EXPECT_TRUE(draw(graph, 5, clock, {.ranks = ranks}) == expected) << ranks;
  }
}

TEST(Random, DrawsFollowTheSeedStepStreamAndExample) {
  const Tensor noise = random_normal(test_key(), {kB, 3});
  const Graph graph({noise});
  const Arrays base = draw(graph, 4, clock_value(1, 2, 0));
  EXPECT_FALSE(draw(graph, 4, clock_value(2, 2, 0)) == base);
  EXPECT_FALSE(draw(graph, 4, clock_value(1, 3, 0)) == base);
  EXPECT_FALSE(draw(graph, 4, clock_value(2, 1, 0)) == base);
  EXPECT_FALSE(draw(Graph({random_normal(test_key(2), {kB, 3})}), 4, clock_value(1, 2, 0)) == base);
  EXPECT_TRUE(draw(graph, 1, clock_value(1, 2, 3)) ==
              draw(Graph({slice(noise, 0, 3, 1)}), 4, clock_value(1, 2, 0)));
}

TEST(Random, DrawsHaveTheirDistributions) {
  const RandomKey key = test_key();
  const Shape shape = {100'000};
  const Tensor u = random_uniform(key, shape);
  const Tensor z = random_normal(key, shape);
  const Tensor kept = dropout(key, full(shape, 1), 0.3);
  const auto share = [](const Tensor& condition) { return mean(cast(condition, DType::float32)); };
  struct Statistic {
    Tensor tensor;
    double expected, deviation;  // of one sample
  };
  const std::vector<Statistic> statistics = {{mean(u), 0.5, 0.29},
                                             {share(less(u, 0.1)), 0.1, 0.3},
                                             {share(less(u, 1)), 1, 0},
                                             {share(less(u, 0)), 0, 0},
                                             {mean(u * roll(u, 1, 0)), 0.25, 0.3},
                                             {mean(z), 0, 1},
                                             {mean(square(z)), 1, 1.42},
                                             {mean(square(square(z))), 3, 9.8},
                                             {share(greater(z, 1.96)), 0.025, 0.16},
                                             {mean(z * roll(z, 1, 0)), 0, 1},
                                             {mean(kept), 1, 0.66},
                                             {share(equal(kept, 0)), 0.3, 0.46}};
  for (const auto& [tensor, expected, deviation] : statistics) {
    EXPECT_NEAR(run(Graph({tensor}), {}).outputs[0].at(0), expected, 4 * deviation / std::sqrt(1e5));
  }
}

}  // namespace
}  // namespace lockstep::test
