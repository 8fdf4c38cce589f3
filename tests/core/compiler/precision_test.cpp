#include <bit>
#include <cmath>

#include "layers/traced.h"

namespace lockstep::test {
namespace {

using enum DType;

const CompileOptions kMixed{.precision = Precision::mixed_bfloat16};

double rounded(double value, DType dtype) {
  return floats({}, {static_cast<float>(value)}).cast(dtype).at(0);
}

TEST(HalfPrecision, RoundsToTheNearestAndToEvenOnATie) {
  for (const auto& [value, expected] : std::vector<std::pair<double, double>>{{1 + 0x1p-11, 1},
                                                                              {1 + 0x3p-11, 1 + 0x1p-9},
                                                                              {-0.1, -0.0999755859375},
                                                                              {65519, 65504},
                                                                              {65520, HUGE_VAL},
                                                                              {0x1p-24, 0x1p-24},
                                                                              {0x1p-25, 0},
                                                                              {0x3p-25, 0x1p-23},
                                                                              {0x1.ffep-15, 0x1p-14},
                                                                              {0, 0},
                                                                              {-1e9, -HUGE_VAL}})
    EXPECT_EQ(rounded(value, float16), expected) << value;
  for (const auto& [value, expected] : std::vector<std::pair<double, double>>{{1 + 0x1p-8, 1},
                                                                              {1 + 0x3p-8, 1 + 0x1p-6},
                                                                              {-0.1, -0.10009765625},
                                                                              {0x1p64, 0x1p64},
                                                                              {3.4e38, HUGE_VAL}})
    EXPECT_EQ(rounded(value, bfloat16), expected) << value;
  for (const DType half : {float16, bfloat16})
    EXPECT_TRUE(std::isnan(rounded(std::bit_cast<float>(0x7F800001), half)));
}

// Every 16-bit pattern, and the float32 numbers around each.
TEST(HalfPrecision, CastsOnTheCpuMatchTheScalarOnes) {
  for (const DType half : {float16, bfloat16}) {
    Array patterns(half, {1 << 16});
    for (std::uint32_t bits = 0; bits < 1 << 16; ++bits)
      view_of(patterns).as<std::uint16_t>()[bits] = static_cast<std::uint16_t>(bits);
    Array near = patterns.cast(float32);
    EXPECT_TRUE(close({near.cast(half)}, {patterns}, 0));
    for (std::int64_t at = 0; at < near.size(); ++at)
      near.set(at, near.at(at) * (1 + static_cast<double>(at % 7) * (half == float16 ? 0x1p-12 : 0x1p-9)));
    Array rounded = near.cast(half);
    for (std::int64_t at = 0; at < near.size(); ++at) {
      if (std::abs(near.at(at)) < std::numeric_limits<float>::min()) rounded.set(at, 0);  // a denormal
    }
    const Tensor narrow = cast(float_input("wide", {1 << 16}), half);
    const Graph graph({cast(input("half", {half, {1 << 16}}), float32), narrow, cast(narrow, float32)});
    on_every_simd_target([&] {
      EXPECT_TRUE(close(run(graph, {.inputs = {{"half", patterns}, {"wide", near}}}).outputs,
                        {patterns, rounded, rounded}, 0));
    });
  }
}

TEST(HalfPrecision, OpsComputeInFloat32AndRoundTheirResults) {
  const auto graph_in = [](DType dtype) {
    const auto in = [&](const char* name, Shape shape) {
      return cast(cast(float_input(name, std::move(shape)), bfloat16), dtype);
    };
    const Tensor x = in("x", {kB, 4, 4, 3});
    const Tensor kernel = in("kernel", {2, 2, 3, 5});
    const Tensor y = reshape(max_pool2d(tanh(conv2d(x, kernel) * 0.25), 2, 1), {kB, 20});
    const Tensor loss = mean(square(matmul(concat({y, y}, 0), in("matrix", {20, 2})) * 0.25));
    const Tensors slopes = gradients(loss, {x, kernel});
    EXPECT_EQ(loss.dtype(), dtype);
    return Graph({y, loss, slopes[0], slopes[1]});
  };
  const Feed feed = random_feed(graph_in(float64), 5);
  const Arrays expected = run(graph_in(float64), feed, judge()).outputs;
  for (const Machine& machine : {judge(), Machine{}, Machine{.ranks = 3}}) {
    EXPECT_TRUE(close(run(graph_in(float16), feed, machine).outputs, expected, 2e-3));
    EXPECT_TRUE(close(run(graph_in(bfloat16), feed, machine).outputs, expected, 2e-2));
  }
  EXPECT_EQ(run(Graph({mean(full({70000}, 3, float16))}), {}).outputs[0].at(0), 3);
}

class MixedPrecision : public testing::Test {
 protected:
  /// The gradients of a network with `blocks` residual blocks.
  Graph network(int blocks, std::int64_t side, std::int64_t channels) const {
    const Scope& root = traced_.root();
    const Tensor x = traced_.input("x", {kB, side, side, channels});
    Tensor y = x;
    for (int block = 0; block < blocks; ++block) y = residual_block(root.in_unique("block"), y);
    return traced_.with_gradients(layers::dense(root, mean(y, {1, 2}), {.units = 3}), x);
  }

  Traced traced_;
};

TEST_F(MixedPrecision, KeepsFloat32ResultsAndRoundsAlikeEverywhere) {
  const Graph graph = network(1, 4, 3);
  const Feed feed = traced_.feed(graph, 5);
  const Arrays defined = run(graph, feed, {.device = "reference", .options = kMixed}).all();
  for (const Array& result : defined) EXPECT_EQ(result.dtype(), float32);
  const Arrays full = run(graph, feed).all();
  EXPECT_TRUE(close(defined, full, 3e-2));
  EXPECT_FALSE(close(defined, full, 1e-4));
  for (const int ranks : {1, 3})
    EXPECT_TRUE(close(run(graph, feed, {.ranks = ranks, .options = kMixed}).all(), defined, 2e-3));
}

// A block keeps four activations, which halve, and its dropout mask. What does not grow with the depth
// differs between CPUs.
TEST_F(MixedPrecision, HalvesWhatEachBlockAddsToTheArena) {
  const Graph shallow = network(4, 16, 16);
  const Graph deep = network(12, 16, 16);
  const auto growth = [&](bool mixed) {
    const Machine machine{.options = {.switches = {.winograd = false},
                                      .precision = mixed ? Precision::mixed_bfloat16 : Precision::float32}};
    return static_cast<double>(explain(deep, 32, machine).arena_bytes -
                               explain(shallow, 32, machine).arena_bytes);
  };
  EXPECT_NEAR(growth(true) / growth(false), 3. / 5, 0.02);
}

TEST_F(MixedPrecision, GradientsStillFindTheMaximum) {
  const Scope& root = traced_.root();
  const Tensor x = traced_.input("x", {kB, 3, 4});
  const Tensor z = layers::dense(root, x, {.units = 4}) * 1.1;
  const Tensor y = layers::dense(root, max(maximum(z, z * 0.3), {1}), {.units = 2});
  const Graph graph = traced_.with_gradients(y, x);
  const Feed feed = traced_.feed(graph, 3);
  EXPECT_TRUE(close(run(graph, feed, {.options = kMixed}).all(), run(graph, feed).all(), 2e-2));
}

TEST_F(MixedPrecision, KeepsTheStatisticsOfEachExampleInFloat32) {
  const Scope& root = traced_.root();
  const Tensor x = traced_.input("x", {kB, 5, 2});
  const Tensor z = layers::dense(root, x, {.units = 3});
  const Moments found = moments(z, {1}, true);
  const Tensor y = layers::dense(root, (z - found.mean) * found.variance, {.units = 1});
  const Graph graph = traced_.graph({found.variance, gradients(sum(y * y), {x})[0]});
  const Array variance = run(graph, traced_.feed(graph, 3), {.options = kMixed}).outputs[0];
  EXPECT_NE(variance, variance.cast(bfloat16).cast(float32));
}

TEST_F(MixedPrecision, LeavesTheLastResultAndProductsWithoutWeightsAlone) {
  const Tensor x = traced_.input("x", {kB, 4});
  const Graph graph = traced_.graph({matmul(x, x, true), layers::dense(traced_.root(), x, {.units = 8})});
  const Feed feed = traced_.feed(graph, 3);
  const Arrays mixed = run(graph, feed, {.options = kMixed}).outputs;
  EXPECT_EQ(mixed[0], run(graph, feed).outputs[0]);
  EXPECT_NE(mixed[1], mixed[1].cast(bfloat16).cast(float32));
}

}  // namespace
}  // namespace lockstep::test
