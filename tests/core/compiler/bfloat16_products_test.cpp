// The bfloat16 kernels, on the shapes at which their packed layouts have padding.

#include <malloc.h>

#include <random>

#include "cpu/kernels.h"
#include "support/harness.h"

namespace lockstep::test {
namespace {

/// Fills new memory with numbers near 0.75, so that a kernel goes wrong if it reads what nothing has written.
class Bfloat16Products : public testing::Test {
 protected:
  void SetUp() override {
    if (!cpu::has_bfloat16()) GTEST_SKIP() << "oneDNN has no bfloat16 kernels for this processor";
    mallopt(M_PERTURB, 0xc0);
  }
  void TearDown() override { mallopt(M_PERTURB, 0); }

  static Tensor operand(std::string name, Shape shape) {
    return input(std::move(name), {DType::bfloat16, std::move(shape)});
  }

  static testing::AssertionResult agrees(const Tensors& results, std::int64_t batch,
                                         std::int64_t grain = kDefaultGrain) {
    const Graph graph(results);
    const Feed feed = random_feed(graph, batch);
    return close(run(graph, feed, {.grain = grain}).outputs, run(graph, feed, judge()).outputs, 1e-2);
  }
};

TEST_F(Bfloat16Products, OfMatricesOfAnySize) {
  for (const std::int64_t depth : {1, 2, 3, 70, 512}) {
    for (const std::int64_t width : {1, 2, 17}) {
      const Tensor x = operand("x", {kB, depth});
      EXPECT_TRUE(agrees({matmul(x, operand("w", {depth, width}))}, 35)) << depth << " by " << width;
      EXPECT_TRUE(agrees({matmul(x, operand("w", {width, depth}), false, true)}, 5))
          << depth << " by " << width << ", transposed";
      EXPECT_TRUE(agrees({matmul(x, operand("y", {kB, width}), true)}, 129, 128))
          << depth << " by " << width << ", summed";
      EXPECT_TRUE(agrees({matmul(x, operand("y", {kB, width}), true)}, 23, 5))
          << depth << " by " << width << ", summed in odd grains";
      EXPECT_TRUE(agrees({matmul(x, operand("y", {kB, width}), true)}, 4099, 4096))
          << depth << " by " << width << ", summed in long grains";
      EXPECT_TRUE(agrees({matmul(operand("s", {kB, width, depth}), operand("t", {kB, depth, 3}))}, 2))
          << depth << " by " << width << ", stacked";
    }
  }
}

TEST_F(Bfloat16Products, OfManyChannelsWithOneFilter) {
  const Tensor x = operand("x", {kB, 4, 4, 512});
  const Tensor kernel = operand("kernel", {1, 1, 512, 1});
  const Tensor y = conv2d(x, kernel);
  Tensors results = gradients(sum(y * operand("dy", y.shape())), {x, kernel});
  results.push_back(y);
  EXPECT_TRUE(agrees(results, 9, 8));
}

TEST_F(Bfloat16Products, OfConvolutionsInBands) {
  for (const std::int64_t channels : {1, 3}) {
    for (const std::int64_t stride : {1, 2}) {
      const Tensor x = operand("x", {kB, 45, 17, channels});
      const Tensor kernel = operand("kernel", {3, 3, channels, 5});
      const Tensor y = conv2d(x, kernel, {.strides = stride, .padding = Padding::same});
      Tensors results = gradients(sum(y * operand("dy", y.shape())), {x, kernel});
      results.push_back(y);
      EXPECT_TRUE(agrees(results, 2)) << channels << " channels, stride " << stride;
    }
  }
}

// oneDNN has other loops for rows of more than 28 pixels, and for a partial block of channels.
TEST_F(Bfloat16Products, OfRandomConvolutionsOnWideImages) {
  for (unsigned seed = 0; seed < 60; ++seed) {
    std::mt19937 engine(seed);
    const auto one_of = [&](std::initializer_list<std::int64_t> sizes) {
      return sizes.begin()[engine() % sizes.size()];
    };
    const std::int64_t groups = one_of({1, 1, 2, 5});
    const std::int64_t channels = one_of({1, 3, 8, 16, 17, 20, 40});
    const Size2d steps{one_of({1, 2, 3}), one_of({1, 2, 3})};
    const bool dilates = seed % 2 == 0;
    const Shape image = {kB, one_of({13, 16}), one_of({15, 29, 32, 61, 90}), groups * channels};
    const Shape taps = {one_of({1, 2, 3, 5}), one_of({1, 2, 3, 4}), channels, groups * one_of({1, 2, 18})};
    const ConvOptions options{.strides = dilates ? 1 : steps,
                              .padding = one_of({0, 1}) == 0 ? Padding::same : Padding::valid,
                              .dilation_rate = dilates ? steps : 1,
                              .groups = groups};
    const Tensor x = operand("x", image);
    const Tensor kernel = operand("kernel", taps);
    const Tensor y = conv2d(x, kernel, options);
    Tensors results = gradients(sum(y * operand("dy", y.shape())), {x, kernel});
    results.push_back(y);
    EXPECT_TRUE(agrees(results, 2, 2)) << cat("seed ", seed, ": ", image, " by ", taps);
  }
}

}  // namespace
}  // namespace lockstep::test
