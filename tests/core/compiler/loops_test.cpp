// What the CPU back end's loops fuse, what they compute again, and the machine code of their chains.

#include <algorithm>
#include <cmath>
#include <random>

#include "lockstep/detail/ops/attention.h"
#include "lockstep/detail/ops/patterns.h"
#include "support/harness.h"

namespace lockstep::test {
namespace {

/// The kernels that read or write a tensor of at least this many bytes.
std::ptrdiff_t passes_over(std::int64_t bytes, const Tensors& results, std::int64_t batch) {
  return std::ranges::count_if(explain(Graph(results), batch).kernels,
                               [&](const KernelReport& kernel) { return kernel.bytes >= bytes; });
}

Tensor layer_normalized(const Tensor& x, const Tensor& scale) {
  const Tensor centred = x - mean(x, {-1}, true);
  return centred * rsqrt(mean(square(centred), {-1}, true) + 1e-3) * scale;
}

TEST(Loops, TakeOnePassForASoftmaxOrALayerNormAndOneMoreForItsGradient) {
  for (const std::int64_t width : {40, 256, 5000}) {
    const Tensor x = float_input("x", {kB, width});
    const Tensor scale = float_input("scale", {width});
    for (const Tensor& y : {softmax(x), log_softmax(x), layer_normalized(x, scale)}) {
      EXPECT_EQ(passes_over(256 * width * 4, {y}, 256), 1) << width;
      Tensors results = gradients(y * float_input("dy", y.shape()), {x, scale});
      results.push_back(y);
      EXPECT_LE(passes_over(256 * width * 4, results, 256), 2) << width;
    }
  }
}

TEST(Loops, KeepNoCheapValueForTheBackwardPass) {
  const Tensor x = float_input("x", {kB, 64});
  const Tensor scale = float_input("scale", {64});
  Tensor y = x;
  for (int layer = 0; layer < 8; ++layer) {
    const Tensor z = matmul(y, float_input(cat('w', layer), {64, 64})) * scale + 1;
    y = z * sigmoid(z);
  }
  constexpr std::int64_t kRows = 4096, kBytes = kRows * 64 * 4;
  // A layer keeps its product, and the activation that the next product's gradient reads.
  EXPECT_LT(explain(Graph(gradients(sum(y), {x, scale})), kRows).arena_bytes, (2 * 8 + 3) * kBytes);
}

TEST(Attention, TakesMemoryInProportionToItsLength) {
  const auto arena_for = [](std::int64_t length) {
    const Shape shape = {kB, length, 2, 32};
    const Tensors operands = {float_input("q", shape), float_input("k", shape), float_input("v", shape)};
    const Tensor padding = input("mask", {DType::boolean, {kB, 1, 1, length}});
    const Tensor y = attend({operands[0], operands[1], operands[2], {padding}, test_key()},
                            {.causal = true, .dropout = 0.1});
    return explain(Graph(gradients(square(y), operands)), 1).arena_bytes;
  };
  EXPECT_LE(arena_for(4096), 8 * arena_for(512));
  EXPECT_LT(arena_for(4096), 4096 * 4096);
}

TEST(Attention, HidesLaterKeysHoweverLowTheOtherScoresAre) {
  const auto line = [](float first, float second) { return constant(floats({1, 2, 1, 1}, {first, second})); };
  const Graph graph({attend({line(1e10, 1e10), line(-1e10, 1), line(3, 5)}, {.causal = true})});
  for (const Machine& machine : {Machine(), judge()})
    EXPECT_TRUE(close(run(graph, {}, machine).outputs, {floats({1, 2, 1, 1}, {3, 5})}, 0));
}

/// More values are alive at once than the processor has registers.
Tensors random_chain(unsigned seed, const Tensors& inputs) {
  std::mt19937 engine(seed);
  Tensors values = inputs;
  const auto earlier = [&] { return values[engine() % values.size()]; };
  for (int step = 0; step < 90; ++step) {
    const Tensor a = earlier();
    const Tensor b = earlier();
    const Tensor c = earlier();
    const Tensors choices = {a + b,
                             a - b * c,
                             a / b,
                             -abs(a),
                             sqrt(a),
                             maximum(a, b),
                             minimum(a, b),
                             select(less(a, b), c, a),
                             select(equal(a, b), 1, c),
                             tanh(a),
                             cast(cast(a, DType::bfloat16), DType::float32)};
    values.push_back(choices[engine() % choices.size()]);
  }
  Tensor all = values.front();
  for (const Tensor& value : values) all = select(isnan(value), all, maximum(all, value) * 0.75);
  const Tensor whole = earlier() + inputs.front();
  return {all, whole, cast(cast(whole * all, DType::bfloat16), DType::float32), cast(whole, DType::bfloat16)};
}

// A loop over one row is too small to be compiled.
TEST(Loops, GiveTheSameBitsCompiledAndInterpreted) {
  constexpr std::int64_t kRows = 67;
  for (unsigned seed = 0; seed < 20; ++seed) {
    const std::int64_t width = 37 + seed * 41;
    const Graph graph(random_chain(
        seed,
        {float_input("x", {kB, width}), cast(input("h", {DType::bfloat16, {kB, width}}), DType::float32),
         float_input("by_column", {width}), float_input("by_row", {kB, 1}), float_input("scalar", {})}));
    Feed all = random_feed(graph, kRows);
    for (std::int64_t at = 0;
         const double odd : std::vector<double>{NAN, INFINITY, -INFINITY, 0, -0.0, 1e-40, 3.4e38})
      all.inputs.at("x").set(at++, odd);
    const auto first_row = [](Array array) {
      if (array.dims().size() == 2) array.resize_rows(1);
      return array;
    };
    Feed one{1};
    for (const auto& [name, array] : all.inputs) one.inputs.emplace(name, first_row(array));
    on_every_simd_target([&] {
      const Arrays compiled = run(graph, all).outputs;
      const Arrays interpreted = run(graph, one).outputs;
      for (std::size_t result = 0; result < compiled.size(); ++result) {
        for (std::int64_t at = 0; at < width; ++at) {
          const double expected = interpreted[result].at(at);
          const double found = compiled[result].at(at);
          ASSERT_TRUE((found == expected && std::signbit(found) == std::signbit(expected)) ||
                      (std::isnan(found) && std::isnan(expected)))
              << cat("seed ", seed, ", result ", result, " at ", at, ": ", found, " and ", expected);
        }
      }
    });
  }
}

// An image of 13 by 3 pixels is too small to be compiled, and forty of them are not.
TEST(Loops, SumTheSameBitsCompiledAndInterpreted) {
  const Tensor x = float_input("x", {kB, 13, 3, 37});
  const Moments found = moments(x * 3 + 100, {1, 2});
  const Graph graph({found.mean, found.variance, sum(square(x), {1, 2})});
  const Feed all = random_feed(graph, 40);
  Feed one{1, all.inputs};
  one.inputs.at("x").resize_rows(1);
  on_every_simd_target([&] {
    Arrays compiled = run(graph, all).outputs;
    for (Array& result : compiled) result.resize_rows(1);
    EXPECT_TRUE(compiled == run(graph, one).outputs);
  });
}

TEST(Loops, TakeScratchMemoryOnlyForThreadsThatGetRows) {
  const Graph graph({softmax(float_input("x", {kB, 50000}))});
  EXPECT_LT(explain(graph, 1, {.threads = 64}).arena_bytes, 5 * 50000 * 4);
}

}  // namespace
}  // namespace lockstep::test
