// What the passes make of a graph, and how a plan runs.

#include <algorithm>
#include <cfloat>
#include <set>

#include "lockstep/detail/devices.h"
#include "lockstep/detail/variable_store.h"
#include "support/harness.h"
#include "support/rejects.h"
#include "support/scratch_dir.h"
#include "support/thread_communicator.h"

namespace lockstep::test {
namespace {

std::int64_t count_kernels(const PlanReport& report, std::string_view name) {
  return std::ranges::count(report.kernels, name, &KernelReport::name);
}

Tensor variable(std::string name, Shape shape) {
  return stored_value(std::move(name), {DType::float32, std::move(shape)});
}

struct BatchNorm {
  Tensor x = float_input("x", {kB, 6, 8});
  Tensor gamma = variable("gamma", {8});
  Tensor beta = variable("beta", {8});
  Moments statistics = moments(x, {0, 1});
  Tensor y = normalize(x, statistics.mean, gamma / sqrt(statistics.variance + 1e-3), beta);
  Tensors backward = gradients(y * float_input("dy", x.shape()), {x, gamma, beta});
};

TEST(Simplify, JoinsTheGradientsOfNeighbouringSlices) {
  const Tensor x = float_input("x", {kB, 6});
  Tensor y = slice(x, 1, 0, 2);
  for (const std::int64_t start : {2, 4}) y = y * slice(x, 1, start, 2);
  const PlanReport report = explain(Graph(gradients(y, {x})), 3);
  EXPECT_EQ(count_kernels(report, "pad"), 0);
  EXPECT_EQ(count_kernels(report, "concat"), 1);
}

TEST(Simplify, MergesTwinsAndFoldsConstants) {
  const Tensor x = float_input("x", {kB});
  const Graph graph({exp(x) * (constant(2) + 1), exp(x) * 3});
  EXPECT_EQ(explain(graph, 2, judge()).kernels.size(), 5U);
  EXPECT_EQ(explain(graph, 2, {.device = "reference"}).kernels.size(), 2U);
}

TEST(Simplify, KeepsApartWhatOnlyLooksAlike) {
  const Tensor x = float_input("x", {2});
  const RandomKey key = test_key();
  const Graph graph({x / 0.0, x / -0.0, leaky_relu(x, 0.1), leaky_relu(x, 0.1000001),
                     x * constant(floats({2}, {1, 2})), x * constant(floats({2}, {1, 3})),
                     random_uniform(key, {2}), random_uniform(test_key(2), {2})});
  const Feed feed{1, {{"x", floats({2}, {-1, 1})}}};
  EXPECT_TRUE(run(graph, feed).outputs == run(graph, feed, judge()).outputs);
}

TEST(Fusion, BiasActivationAndMomentsAreOneLoop) {
  const Tensor y = leaky_relu(float_input("x", {kB, 6, 8}) + variable("bias", {8}), 0.2);
  const Moments statistics = moments(y, {0, 1});
  const Graph graph({y, statistics.mean, statistics.variance});
  EXPECT_EQ(explain(graph, 4).kernels.size(), 1U);
  EXPECT_GT(explain(graph, 4, {.options = {.switches = {.fuse = false}}}).kernels.size(), 3U);
}

TEST(Fusion, BatchNormIsTwoPassesEachWay) {
  const BatchNorm layer;
  EXPECT_EQ(count_kernels(explain(Graph({layer.y}), 4), "loop [4, 6, 8]"), 2);
  for (const int ranks : {1, 2}) {
    const PlanReport report = explain(Graph(layer.backward), 4 * ranks, {.ranks = ranks});
    const auto is_backward_pass = [](const KernelReport& k) {
      return k.backward && k.name == "loop [4, 6, 8]";
    };
    EXPECT_EQ(std::ranges::count_if(report.kernels, is_backward_pass), 2) << ranks;
  }
}

TEST(Fusion, AnAdamStepIsOneLoopWrittenInPlace) {
  const Shape shape = {300, 100};
  const Tensor g = float_input("g", shape);
  const Tensor m = variable("m", shape) * 0.9 + g * 0.1;
  const Tensor v = abs(variable("v", shape)) * 0.999 + square(g) * 0.001;
  const Tensor w = variable("w", shape) - float_input("rate", {}) * m / (sqrt(v) + 1e-7);
  const Graph graph(
      {}, {{"m", assignment("m", 1, m)}, {"v", assignment("v", 1, v)}, {"w", assignment("w", 1, w)}});
  const Feed feed = random_feed(graph, 1);
  const Outcome outcome = run(graph, feed, {.threads = 2}, 2);
  EXPECT_EQ(outcome.report.kernels.size(), 1U);
  EXPECT_LT(outcome.report.arena_bytes, 300 * 100 * 4);
  EXPECT_TRUE(close(outcome.all(), run(graph, feed, judge(), 2).all(), 1e-6));
}

TEST(Fusion, LoopsUseTheInstructionSetThatHighwayChooses) {
  const Graph graph({-float_input("x", {kB})});
  std::set<std::string> used;
  on_every_simd_target([&] { used.insert(explain(graph, 4).kernels.at(0).implementation); });
  EXPECT_TRUE(used.contains(explain(graph, 4).kernels.at(0).implementation));
#ifdef __x86_64__
  EXPECT_EQ(used.contains("Highway AVX2"), __builtin_cpu_supports("avx2") != 0) << join(used);
  EXPECT_TRUE(used.contains("Highway SSE2")) << join(used);
#endif
}

TEST(Distribute, BatchNormNeedsOneCollectiveEachWay) {
  const BatchNorm layer;
  EXPECT_EQ(count_kernels(explain(Graph({layer.y}), 4, {.ranks = 2}), "all_reduce"), 1);
  EXPECT_EQ(count_kernels(explain(Graph(layer.backward), 4, {.ranks = 2}), "all_reduce"), 2);
  EXPECT_EQ(count_kernels(explain(Graph(layer.backward), 4), "all_reduce"), 0);
}

TEST(Distribute, SplitsTheWorkAndReducesTheGradientsTogether) {
  const Tensors weights = {variable("a", {64, 64}), variable("b", {64, 64}), variable("c", {64, 64})};
  Tensor x = float_input("x", {kB, 64});
  for (const Tensor& w : weights) x = tanh(matmul(x, w));
  const Graph graph(gradients(mean(x), weights));
  const auto flops = [&](int ranks) {
    double total = 0;
    for (const KernelReport& kernel : explain(graph, 64, {.ranks = ranks}).kernels) total += kernel.flops;
    return total;
  };
  EXPECT_NEAR(flops(4) / flops(1), 0.25, 0.001);
  EXPECT_EQ(count_kernels(explain(graph, 64, {.ranks = 4}), "all_reduce"), 1);
}

TEST(Distribute, AGatherIsReportedWithItsLayer) {
  const OriginGuard origin({.layer = "net/odd"});
  const PlanReport report = explain(Graph({softmax(float_input("x", {kB}), 0)}), 4, {.ranks = 2});
  ASSERT_EQ(report.fallbacks.size(), 1U);
  EXPECT_TRUE(mentions(to_string(report.fallbacks[0]), {"'softmax' in net/odd", "gathers"}));
}

TEST(ThreadRanks, FailWhereRealRanksWouldHang) {
  const auto different_roots = [](Communicator& ranks) { ranks.broadcast({}, ranks.rank().index, {}); };
  const auto one_missing = [](Communicator& ranks) {
    if (ranks.rank().index == 0) ranks.broadcast({}, 0, {});
  };
  EXPECT_THROW(on_thread_ranks(2, different_roots), Error);
  EXPECT_THROW(on_thread_ranks(2, one_missing), Error);
}

TEST(PlanMemory, AChainReusesItsMemory) {
  Tensor x = float_input("x", {kB, 256});
  for (int link = 0; link < 10; ++link) x = roll(x, 1, 1);
  constexpr std::int64_t kBytes = 4 * 256 * sizeof(float);
  EXPECT_EQ(explain(Graph({x}), 4).arena_bytes, 2 * kBytes);
  EXPECT_EQ(explain(Graph({x}), 4, judge()).arena_bytes, 10 * kBytes);
}

TEST(Programs, KeepThePlansOfTheLatestBatchSizes) {
  Program program(Graph({sum(float_input("x", {kB}) + 1)}), {"x"}, make_target("cpu", 1), nullptr);
  const auto compilations_after = [&](const Dims& batches) {
    for (const std::int64_t batch : batches) {
      const Array zeros(DType::float32, {batch});
      EXPECT_EQ(program.run(batch, std::array{&zeros}, nullptr)[0].get(0), batch);
    }
    return program.compilations();
  };
  static_assert(Program::kCachedPlans == 4);
  EXPECT_EQ(compilations_after({1, 1, 1}), 1);
  EXPECT_EQ(compilations_after({2, 3, 100'000, 1, 3, 100'000}), 4);
  EXPECT_EQ(compilations_after({5, 1}), 5);
  EXPECT_EQ(compilations_after({2}), 6);
}

TEST(Programs, DumpEveryPass) {
  const ScratchDir dir;
  explain(Graph({sum(relu(float_input("x", {kB})))}), 6,
          {.ranks = 2, .options = {.switches = {.dump_dir = dir / "passes"}}});
  const auto dump = [&](std::string_view stage) {
    return read_text(dir / cat("passes/batch6-", stage, ".txt"));
  };
  EXPECT_TRUE(mentions(dump("0-traced"), {"leaky_relu(%0)", "float32 [B]"}));
  EXPECT_TRUE(mentions(dump("1-simplify"), {"leaky_relu(%0)"}));
  EXPECT_TRUE(mentions(dump("2-distribute"), {"all_reduce", "float32 [3]"}));
  EXPECT_TRUE(mentions(dump("3-place"), {"select"}));
  EXPECT_TRUE(mentions(dump("4-lower"), {"cpu loop [3] (Highway"}));
  EXPECT_TRUE(mentions(dump("5-plan_memory"), {"float32 [3] at "}));
}

TEST(Programs, FlushDenormalsAndRestoreTheCallersMode) {
  constexpr std::int64_t kSize = 10'000;  // enough for every thread
  const Graph graph({float_input("x", {kSize}) * 0.25});
  const Feed feed{1, {{"x", floats({kSize}, std::vector(kSize, FLT_MIN))}}};
  const auto keeps_denormals = [] {
    const volatile float smallest = FLT_MIN;
    return smallest / 4 > 0;
  };
  EXPECT_TRUE(run(graph, feed, {.threads = 3}).outputs[0] == Array(DType::float32, {kSize}));
  EXPECT_TRUE(keeps_denormals());
  EXPECT_THROW(run(Graph({one_hot(float_input("x", {}), 2)}), {1, {{"x", floats({}, {5})}}}), InputError);
  EXPECT_TRUE(keeps_denormals());
}

/// A device that only multiplies matrices. It holds its bytes inverted, so that a missing copy gives garbage.
class MatMulDevice final : public Backend {
 public:
  std::string name() const override { return "mock"; }
  bool supports(const Node& node) const override { return node.op->name() == "matmul"; }

  std::vector<Step> lower(const Region& region) override {
    std::vector<Step> steps;
    for (const NodePtr& node : region.nodes) {
      Step& step = steps.emplace_back(reference_step(node));
      if (step.kernel) step.kernel = [this, node](const KernelArgs& args) { multiply(*node->op, args); };
    }
    return steps;
  }

  void upload(std::span<const std::byte> host, std::byte* device) override {
    std::ranges::transform(host, device, std::bit_not());
  }
  void download(const std::byte* device, std::span<std::byte> host) override {
    std::transform(device, device + host.size(), host.begin(), std::bit_not());
  }

 private:
  void multiply(const Op& op, const KernelArgs& args) {
    Arrays arrays = {copy_of(args.inputs[0]), copy_of(args.inputs[1]), copy_of(args.outputs[0])};
    for (const int at : {0, 1}) download(args.inputs[at].data, arrays[at].bytes());
    op.evaluate({std::array{view_of(arrays[0]), view_of(arrays[1])}, std::array{view_of(arrays[2])}});
    upload(arrays[2].bytes(), args.outputs[0].data);
  }
};

TEST(Place, WhatADeviceLacksRunsOnTheHostAndIsReported) {
  const Tensor w = variable("w", {3, 3});
  const Tensor u = variable("u", {3, 3});
  const Tensor hidden = tanh(matmul(float_input("x", {kB, 3}), w));
  const Tensor y = matmul(hidden, constant(random_array(DType::float32, {3, 2}, 1)));
  const Graph graph({y, w}, {{"w", w - gradients(y, {w})[0] * 0.1}, {"u", matmul(u, w)}});
  const Feed feed = random_feed(graph, 4);
  const Target target{std::make_shared<MatMulDevice>(), make_target("cpu", 1).host};
  const Outcome outcome = run_on(graph, feed, target, 2);
  EXPECT_TRUE(close(outcome.all(), run(graph, feed, judge(), 2).all(), 1e-5));

  std::set<std::string> on_host;
  for (const Fallback& fallback : outcome.report.fallbacks) {
    EXPECT_EQ(fallback.kind, Fallback::Kind::host);
    on_host.insert(fallback.op);
  }
  EXPECT_EQ(join(on_host), "broadcast, multiply, subtract, tanh");
  for (const KernelReport& kernel : outcome.report.kernels) {
    EXPECT_TRUE(kernel.name == "transfer" || (kernel.name == "matmul") == (kernel.device == "mock"))
        << kernel.name;
  }
}

}  // namespace
}  // namespace lockstep::test
