// Seeded random networks at odd and tiny sizes, where fast kernels have their edge cases, against the
// reference back end.

#include <omp.h>

#include <random>

#include "cpu/kernels.h"
#include "layers/traced.h"
#include "lockstep/detail/devices.h"
#include "lockstep/detail/variable_store.h"
#include "support/command.h"

namespace lockstep::test {
namespace {

const CompileOptions kMixed{.precision = Precision::mixed_bfloat16};

/// A few layers on images. The normalisations have a large epsilon, so that tiny sizes do not magnify
/// rounding.
class RandomNetwork {
 public:
  explicit RandomNetwork(unsigned seed) : engine_(seed) {
    const Tensor x = traced_.input("x", {kB, side(), side(), channels()});
    // A rounding can move a maximum, and its gradient with it, so only the input's maxima are taken.
    Tensor y = below(4) == 0 ? layers::max_pooling2d(x, pooling(x)) : x;
    for (std::int64_t count = 1 + below(3); count > 0; --count) {
      y = product(y);
      if (below(2) == 0) y = normalized(y);
      if (below(4) == 0) y = layers::average_pooling2d(y, pooling(y));
      y = tanh(y);
    }
    if (below(2) == 0) y = layers::dense(root(), layers::flatten(y), {.units = channels()});
    graph = traced_.with_gradients(y, x);
    feed = traced_.feed(graph, one_of({1, 2, 3, 5}));
  }

  Graph graph;
  Feed feed;

 private:
  const Scope& root() const { return traced_.root(); }
  std::int64_t below(std::int64_t count) { return static_cast<std::int64_t>(engine_() % count); }
  std::int64_t one_of(const Dims& values) { return values[below(std::ssize(values))]; }
  std::int64_t side() { return one_of({1, 1, 2, 3, 4, 5, 7, 9, 12}); }
  std::int64_t channels() { return one_of({1, 2, 3, 5, 8, 16, 17, 24}); }

  struct Window {
    Size2d size, strides, dilation;
    Padding padding;
  };

  /// It has strides or a dilation, as in Keras, and padding unless it fits.
  Window window(const Tensor& x) {
    const Dims size = below(3) == 0 ? Dims(2, one_of({1, 3})) : Dims{1 + below(5), 1 + below(5)};
    const std::int64_t kind = below(4);
    const Dims strides = kind < 2 ? Dims{1 + below(4), 1 + below(4)} : Dims{1, 1};
    const Dims dilation = kind == 2 ? Dims{1 + below(3), 1 + below(3)} : Dims{1, 1};
    const auto fits = [&](int axis) { return (size[axis] - 1) * dilation[axis] < x.dim(axis + 1).size(); };
    return {{size[0], size[1]},
            {strides[0], strides[1]},
            {dilation[0], dilation[1]},
            fits(0) && fits(1) && below(2) == 0 ? Padding::valid : Padding::same};
  }

  layers::Pooling2dOptions pooling(const Tensor& x) {
    const Window w = window(x);
    return {w.size, w.strides, w.padding};
  }

  std::int64_t divisor_of(std::int64_t count) {
    std::int64_t divisor = 1 + below(count);
    while (count % divisor != 0) --divisor;
    return divisor;
  }

  Tensor product(const Tensor& x) {
    const Window w = window(x);
    layers::Conv2dOptions options{.filters = channels(),
                                  .kernel_size = w.size,
                                  .strides = w.strides,
                                  .padding = w.padding,
                                  .dilation_rate = w.dilation};
    const bool may_grow = x.dim(1).size() * x.dim(2).size() <= 16;
    switch (below(9)) {
      case 0: return layers::dense(root(), x, {.units = options.filters});
      case 1:
        return layers::depthwise_conv2d(root(), x, {w.size, w.strides, w.padding, w.dilation, 1 + below(2)});
      case 2:
        return layers::separable_conv2d(root(), x,
                                        {options.filters, w.size, w.strides, w.padding, w.dilation});
      case 3: return expand_dims(along_one_axis(reshape(x, {kB, -1, x.dim(3)}), may_grow), 1);
      case 4:
        options.groups = divisor_of(x.dim(3).size());
        options.filters = options.groups * (1 + below(3));
        break;
      case 5:
      case 6:
        if (may_grow) return layers::conv2d_transpose(root(), x, options);
        break;
      default: break;
    }
    return layers::conv2d(root(), x, options);
  }

  Tensor along_one_axis(const Tensor& x, bool may_grow) {
    layers::Conv1dOptions options{.filters = channels(),
                                  .kernel_size = 1 + below(5),
                                  .strides = 1 + below(4),
                                  .padding = Padding::same};
    if (may_grow && below(2) == 0) return layers::conv1d_transpose(root(), x, options);
    if (below(2) == 0) options.padding = Padding::causal;
    return layers::conv1d(root(), x, options);
  }

  Tensor normalized(const Tensor& x) {
    constexpr double kEpsilon = 0.5;
    switch (below(5)) {
      case 0: return layers::batch_norm(root(), x, {.epsilon = kEpsilon});
      case 1: return layers::batch_norm(root(), x, {.epsilon = kEpsilon, .virtual_batch_size = 2});
      case 2:
        return layers::group_norm(root(), x, {.groups = divisor_of(x.dim(3).size()), .epsilon = kEpsilon});
      case 3: return layers::instance_norm(root(), x, {.epsilon = kEpsilon});
      default: return layers::layer_norm(root(), x, {.epsilon = kEpsilon});
    }
  }

  std::mt19937 engine_;
  Traced traced_;
};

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

constexpr std::array<NarrowCase, 4> kNarrowerThanTheStride = {
    {{16, 1, 3, 2}, {1, 16, 3, 2}, {3, 3, 4, 4}, {4, 2, 1, 3}}};

TEST(Bfloat16Kernels, AreKeptFromTheKernelGradientOfAnImageNarrowerThanTheStride) {
  const auto excluded = [](const NarrowCase& c) {
    std::vector<Convolution::Role> roles;
    const Graph graph = narrow_gradients(c);
    for (const NodePtr& node : graph.nodes()) {
      if (!cpu::suits_bfloat16_kernels(*node)) roles.push_back(node->op_as<Convolution>()->computes());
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
    const Feed feed = random_feed(graph, 8);
    EXPECT_TRUE(close(run(graph, feed, {.options = kMixed}, 2).outputs,
                      run(graph, feed, {.device = "reference", .options = kMixed}).outputs, 2e-2));
  }
}

}  // namespace
}  // namespace lockstep::test
