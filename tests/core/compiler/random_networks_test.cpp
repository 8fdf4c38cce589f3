// Seeded random networks at odd and tiny sizes, where fast kernels have their edge cases, against the
// reference back end.

#include <omp.h>

#include "cpu/kernels.h"
#include "layers/traced.h"
#include "lockstep/detail/devices.h"
#include "lockstep/detail/variable_store.h"
#include "support/command.h"
#include "support/random_network.h"

namespace lockstep::test {
namespace {

const CompileOptions kMixed{.precision = Precision::mixed_bfloat16};

/// Compares outputs, gradients and moving statistics, in both precisions and on each count of threads.
void expect_reference_results(unsigned first_seed, unsigned seeds, std::initializer_list<int> thread_counts) {
  for (unsigned seed = first_seed; seed < first_seed + seeds; ++seed) {
    const RandomNetwork network(seed);
    for (const auto& [options, tolerance] : {std::pair{CompileOptions(), 1e-4}, {kMixed, 3e-2}}) {
      const Machine reference = options.precision == Precision::mixed_bfloat16
                                    ? Machine{.device = "reference", .options = kMixed}
                                    : judge();
      const Arrays expected = run(network.graph, network.feed, reference).all();
      for (const int threads : thread_counts) {
        ASSERT_TRUE(close(run(network.graph, network.feed, {.threads = threads, .options = options}).all(),
                          expected, tolerance))
            << cat("seed ", seed, ", ", counted(threads, "thread"),
                   options.precision == Precision::mixed_bfloat16 ? ", bfloat16\n" : "\n",
                   to_string(network.graph));
      }
    }
  }
}

TEST(RandomNetworks, AgreeWithTheReference) { expect_reference_results(0, 120, {1, 3}); }

TEST(RandomNetworks, AgreeOnEveryInstructionSetOfOurKernels) {
  on_every_simd_target([] { expect_reference_results(1000, 15, {2}); });
}

TEST(RandomNetworks, AgreeOnFourThreads) { expect_reference_results(2000, 25, {4}); }

// oneDNN reads this once, so each needs a process of its own.
TEST(RandomNetworks, AgreeOnEveryInstructionSetOfOneDnn) {
  for (const char* setting : {"ONEDNN_MAX_CPU_ISA=SSE41", "ONEDNN_MAX_CPU_ISA=AVX2",
                              "ONEDNN_MAX_CPU_ISA=AVX512_CORE", "ONEDNN_MAX_CPU_ISA=AVX512_CORE_BF16"}) {
    const CommandResult result =
        run_command({setting, SELF, "--gtest_filter=RandomNetworks.AgreeOnFourThreads", "--gtest_color=no"},
                    0, ".", std::chrono::minutes(1));
    EXPECT_TRUE(mentions(result.out + result.err, {"[  PASSED  ] 1 test"})) << setting;
  }
}

TEST(RandomNetworks, AgreeInsideAParallelRegionOfTheHostProgram) {
#pragma omp parallel num_threads(2)
  expect_reference_results(3000 + 10 * omp_get_thread_num(), 10, {4});
}

TEST(Teams, APlanRunsBothInsideAndOutsideAParallelRegion) {
  const Tensor x = float_input("x", {kB, 16, 16, 16});
  const Tensor kernel = float_input("kernel", {3, 3, 16, 32});
  const Graph graph(gradients(mean(square(conv2d(x, kernel, {.strides = 2}))), {x, kernel}));
  const Feed feed = random_feed(graph, 8);
  const Arrays expected = run(graph, feed, judge()).outputs;
  const std::array feeds = {&feed.inputs.at("x"), &feed.inputs.at("kernel")};
  const Target target = make_target("cpu", 4);
  for (const bool starts_inside : {false, true}) {
    Program program(graph, {"x", "kernel"}, target, std::make_shared<VariableStore>(target.device));
    for (const bool inside : {starts_inside, !starts_inside}) {
      Arrays found;
#pragma omp parallel num_threads(2) if (inside)
#pragma omp masked
      for (const View& output : program.run(feed.batch, feeds, nullptr)) found.push_back(copy_of(output));
      EXPECT_TRUE(close(found, expected, 1e-4)) << starts_inside << inside;
    }
  }
}

TEST(Teams, LeaveTheHostProgramsSettingsAsTheyWere) {
  const int threads = omp_get_max_threads();
  const int dynamic = omp_get_dynamic();
  omp_set_dynamic(1);
  expect_reference_results(4000, 3, {threads + 1});
  EXPECT_EQ(omp_get_max_threads(), threads);
  EXPECT_NE(omp_get_dynamic(), 0);
  omp_set_dynamic(dynamic);
}

// oneDNN's 1x1 kernels let threads overwrite each other's pixels here, so a wrong result would depend on
// timing.
TEST(StridedOneByOne, FewChannelsGetTheReferenceKernelGradient) {
  for (const std::int64_t channels : {1, 3, 4, 9}) {
    const Tensor kernel = float_input("kernel", {1, 1, channels, 16});
    const Tensor y = conv2d(float_input("x", {kB, 6, 12, channels}), kernel, {.strides = 2});
    const Graph graph(gradients(sum(y * float_input("dy", y.shape())), {kernel}));
    const Feed feed = random_feed(graph, 5);
    for (const int threads : {1, 4, 7}) {
      EXPECT_TRUE(
          close(run(graph, feed, {.threads = threads}).outputs, run(graph, feed, judge()).outputs, 1e-4));
      for (const KernelReport& step : explain(graph, 5, {.threads = threads}).kernels)
        EXPECT_EQ(occurrences(step.implementation, "1x1"), 0) << step.implementation;
    }
  }
}

struct NarrowCase {
  std::int64_t height, width, kernel, stride;
};

/// A strided convolution before a dense layer, with all gradients.
Graph narrow_gradients(const NarrowCase& c) {
  Traced traced;
  const Tensor x = traced.input("x", {kB, c.height, c.width, 16});
  const Tensor y =
      layers::conv2d(traced.root(), x,
                     {.filters = 16, .kernel_size = c.kernel, .strides = c.stride, .padding = Padding::same});
  return traced.with_gradients(layers::dense(traced.root(), tanh(y), {.units = 3}), x);
}

/// A grain of this many images is long enough for a kernel gradient in bfloat16.
constexpr std::int64_t kFillsATask = 128;
constexpr std::array<NarrowCase, 4> kNarrowerThanTheStride = {
    {{16, 1, 3, 2}, {1, 16, 3, 2}, {3, 3, 4, 4}, {4, 2, 1, 3}}};

TEST(Bfloat16Kernels, AreKeptFromTheKernelGradientOfAnImageNarrowerThanTheStride) {
  const auto excluded = [](const NarrowCase& c) {
    std::vector<Convolution::Role> roles;
    const Graph graph = rewrite(narrow_gradients(c), [](const Node& node, Tensors inputs) {
      return detail::apply(node.op->bind({kFillsATask}), std::move(inputs));
    });
    for (const NodePtr& node : graph.nodes()) {
      const auto* op = node->op_as<Convolution>();
      if (op != nullptr && !cpu::suits_bfloat16_convolution(*node)) roles.push_back(op->computes());
    }
    return roles;
  };
  for (const NarrowCase& c : kNarrowerThanTheStride) EXPECT_EQ(excluded(c), std::vector{Convolution::kernel});
  for (const NarrowCase& c : {NarrowCase{1, 1, 3, 1}, {4, 4, 4, 2}, {32, 32, 3, 2}})
    EXPECT_TRUE(excluded(c).empty());
}

TEST(Bfloat16Kernels, AnImageNarrowerThanTheStrideGetsTheReferenceGradients) {
  if (!cpu::has_bfloat16()) GTEST_SKIP() << "oneDNN has no bfloat16 kernels for this processor";
  for (const NarrowCase& c : kNarrowerThanTheStride) {
    const Graph graph = narrow_gradients(c);
    const Feed feed = random_feed(graph, kFillsATask);
    EXPECT_TRUE(close(run(graph, feed, {.options = kMixed, .grain = kFillsATask}, 2).outputs,
                      run(graph, feed, {.device = "reference", .options = kMixed}).outputs, 2e-2));
  }
}

}  // namespace
}  // namespace lockstep::test
