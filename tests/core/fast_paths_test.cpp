// The op cases that are large enough for the CPU back end's fast paths, and so too large for finite
// differences. Each must take its path, and match the float64 reference.

#include <algorithm>
#include <cmath>

#include "lockstep/detail/ops/attention.h"
#include "lockstep/detail/ops/patterns.h"
#include "support/harness.h"

namespace lockstep::test {
namespace {

using X = const Tensors&;
using Builder = std::function<Tensor(X)>;
using enum Padding;

constexpr std::int64_t kBatch = 3;

struct FastCase {
  std::string name;
  std::vector<Shape> shapes;  ///< those without a batch axis are variables
  Builder build;
  std::string path;    ///< what the description of a kernel must hold, once the variables are fixed
  bool smooth = true;  ///< with a kink, float32 and float64 may rightly differ in the gradient
};

Builder conv(const ConvOptions& options) {
  return [options](X x) { return conv2d(x[0], x[1], options); };
}
Builder deconv(const ConvOptions& options) {
  return [options](X x) { return conv2d_transpose(x[0], x[1], options); };
}
Builder product(bool transpose_a = false, bool transpose_b = false) {
  return [=](X x) { return matmul(x[0], x[1], transpose_a, transpose_b); };
}
Builder residual(const Builder& linear) {
  return [=](X x) { return leaky_relu(linear(x) + x[2] + x[3], 0.2); };
}
Builder capped(const Builder& linear) {
  return [=](X x) { return capped_relu(linear(x) + x[2], 6); };
}
Builder normalized(const Builder& linear) {
  return [=](X x) { return relu(normalize(linear(x) + x[2], x[3], x[4], x[2])); };
}
Builder padded(const Builder& linear, std::int64_t before, std::int64_t after) {
  return [=](X x) { return linear({pad(pad(x[0], 1, before, after), 2, after, before), x[1]}); };
}
/// Further inputs become masks, which hide most of a line or little.
Builder attention(const AttentionSettings& settings, double threshold = -1) {
  return [=](X x) {
    AttentionOperands operands{x[0], x[1], x[2], {}, random_key(7)};
    for (const Tensor& levels : std::span(x).subspan(3)) operands.masks.push_back(greater(levels, threshold));
    return attend(operands, settings);
  };
}
Tensor attention_in_a_window(X x) {
  const Tensor gaps = expand_dims(arange(x[0].dim(1)), 1) - arange(x[1].dim(1));
  return attend({x[0], x[1], x[2], {less(abs(gaps), 9)}}, {});
}
Builder resized(Size2d size, const ResizeOptions& options) {
  return [=](X x) { return resize(x[0], size, options); };
}
Tensor layer_normalized(X x) {
  const Tensor centred = x[0] - mean(x[0], {-1}, true);
  return centred * rsqrt(mean(square(centred), {-1}, true) + 1e-3) * x[1] + x[2];
}
Tensor instance_normalized(X x) {
  const Tensor biased = x[0] + x[2];
  const Moments own = moments(biased, {1, 2}, true);
  const Tensor z = normalize(biased, own.mean, x[1] / sqrt(own.variance + 0.1), x[2]);
  return z * sigmoid(z) * 0.1;
}
Tensor long_chain(X x) {
  Tensor y = x[0];
  for (int link = 0; link < 6; ++link)
    y = (x[1] - y * 0.5) * x[1] / (abs(x[0]) + 2) + sqrt(square(y) + 1) * 0.1;
  return y;
}

// clang-format off
const std::vector<FastCase>& fast_cases() {
  static const std::vector<FastCase> cases = {
    {"winograd 3x3", {{kB, 15, 14, 48}, {3, 3, 48, 80}}, conv({1, same}), "Winograd"},
    {"winograd, many tiles", {{kB, 19, 21, 32}, {3, 3, 32, 32}}, conv({}), "Winograd"},
    {"winograd, many channels", {{kB, 7, 8, 144}, {3, 3, 144, 80}}, conv({1, same}), "Winograd"},
    {"winograd, many filters", {{kB, 7, 8, 80}, {3, 3, 80, 144}}, conv({1, same}), "Winograd"},
    {"winograd 4x4, stride 2", {{kB, 23, 24, 48}, {4, 4, 48, 80}}, conv({2, same}), "Winograd"},
    {"winograd 5x5, stride 2", {{kB, 15, 22, 32}, {5, 5, 32, 80}}, conv({2, same}), "Winograd"},
    {"winograd deconv 4x4", {{kB, 12, 11, 80}, {4, 4, 48, 80}}, deconv({2, same}), "Winograd"},
    {"winograd deconv 5x5", {{kB, 7, 12, 80}, {5, 5, 32, 80}}, deconv({2, same}), "Winograd"},

    {"panels", {{kB, 7, 301}, {301, 131}}, [](X x) { return matmul(reshape(x[0], {-1, 301}), x[1]); }, "pack"},
    {"panels, transposed", {{kB, 301}, {131, 301}}, product(false, true), "pack"},
    {"blocks of rows", {{Dim::batch(199), 37}, {37, 70}}, product(), "matmul on Highway"},
    {"panels over threads", {{Dim::batch(5), 140}, {140, 577}}, product(), "matmul on Highway"},
    {"depth over threads", {{Dim::batch(301), 41}, {Dim::batch(301), 67}}, product(true), "matmul on Highway"},
    {"one row", {{1, 1031}, {1031, 203}}, product(), "matmul on Highway"},

    {"product and residual", {{Dim::batch(9), 150}, {150, 77}, {77}, {Dim::batch(9), 77}}, residual(product()),
     "matmul, add, leaky_relu", false},
    {"deep product and residual", {{Dim::batch(9), 901}, {901, 21}, {21}, {Dim::batch(9), 21}}, residual(product()),
     "matmul, add, leaky_relu", false},
    {"conv and residual", {{kB, 5, 6, 7}, {3, 3, 7, 19}, {19}, {kB, 5, 6, 19}}, residual(conv({1, same})),
     "conv2d, add, leaky_relu", false},
    {"winograd and residual", {{kB, 15, 14, 48}, {3, 3, 48, 80}, {80}, {kB, 15, 14, 80}}, residual(conv({1, same})),
     "Winograd", false},
    {"capped 1x1", {{kB, 5, 6, 23}, {1, 1, 23, 70}, {70}}, capped(conv({})), "add, at_most", false},
    {"capped depthwise", {{kB, 9, 6, 19}, {3, 3, 1, 19}, {19}}, capped(conv({2, same, 1, 19})), "add, at_most", false},

    {"folded product", {{kB, 37}, {37, 19}, {19}, {19}, {19}}, normalized(product()), "matmul, add, leaky_relu", false},
    {"folded transposed product", {{kB, 19}, {19, 19}, {19}, {19}, {19}}, normalized(product(false, true)),
     "matmul, add, leaky_relu", false},
    {"folded conv", {{kB, 5, 6, 7}, {3, 3, 7, 19}, {19}, {19}, {19}}, normalized(conv({2, same})), "conv2d, add, leaky_relu", false},
    {"folded deconv", {{kB, 3, 4, 7}, {3, 3, 7, 7}, {7}, {7}, {7}}, normalized(deconv({2, same})), "[3, 3, 7, 7]", false},

    {"padding in the window", {{kB, 6, 7, 5}, {3, 3, 5, 9}}, padded(conv({2}), 0, 1), "conv2d"},
    {"padding on padding", {{kB, 6, 7, 3}, {4, 4, 3, 9}}, padded(conv({2, same}), 1, 1), "conv2d"},
    {"padding in a dilated window", {{kB, 6, 7, 5}, {3, 3, 1, 5}}, padded(conv({1, valid, 2, 5}), 4, 3), "conv2d"},
    {"padding in Winograd's window", {{kB, 14, 14, 48}, {3, 3, 48, 80}}, padded(conv({}), 2, 0), "Winograd"},
    {"padding wider than the window", {{kB, 6, 7, 5}, {3, 3, 5, 9}}, padded(conv({}), 1, 3), "pad on"},

    {"depthwise in bands", {{kB, 45, 37, 43}, {3, 3, 1, 43}}, conv({1, same, 1, 43}), "groups"},
    {"depthwise 5x4, strided", {{kB, 47, 62, 35}, {5, 4, 1, 35}}, conv({{2, 3}, same, 1, 35}), "groups"},
    {"depthwise, dilated", {{kB, 11, 13, 3}, {3, 2, 1, 3}}, conv({1, valid, {2, 5}, 3}), "groups"},
    {"depthwise, skipping pixels", {{kB, 8, 2, 17}, {2, 1, 1, 17}}, conv({3, valid, 1, 17}), "groups"},
    {"groups of 2", {{kB, 7, 9, 22}, {3, 3, 2, 22}}, conv({2, same, 1, 11}), "groups"},
    {"groups of 4", {{kB, 7, 9, 20}, {3, 3, 4, 20}}, conv({1, same, 1, 5}), "groups"},
    {"groups of 8", {{kB, 7, 9, 24}, {1, 1, 8, 24}}, conv({1, same, 1, 3}), "groups"},
    {"groups of 16", {{kB, 9, 7, 48}, {3, 3, 16, 48}}, conv({2, same, 1, 3}), "groups"},
    {"groups of 32 and 48", {{kB, 5, 7, 64}, {2, 3, 32, 96}}, conv({1, same, 1, 2}), "groups"},
    {"groups of 32", {{kB, 5, 7, 64}, {3, 3, 32, 64}}, conv({1, same, 1, 2}), "groups"},
    {"groups on a tiny image", {{kB, 2, 2, 32}, {3, 3, 16, 32}}, conv({1, same, 1, 2}), "conv2d on oneDNN"},
    {"deconv in groups", {{kB, 5, 4, 32}, {4, 4, 16, 32}}, deconv({2, same, 1, 2}), "groups"},

    {"attention", {{kB, 70, 2, 19}, {kB, 131, 2, 19}, {kB, 131, 2, 71}}, attention({.scale = 0.3}), "attention on"},
    {"causal attention", {{kB, 131, 1, 66}, {kB, 131, 1, 66}, {kB, 131, 1, 6}}, attention({0.1, true}), "attention on"},
    {"attention of one query", {{kB, 1, 3, 8}, {kB, 67, 3, 8}, {kB, 67, 3, 8}}, attention({}), "attention on"},
    {"masked attention", {{kB, 67, 2, 6}, {kB, 75, 2, 6}, {kB, 75, 2, 4}, {kB, 1, 1, 75}, {2, 67, 75}},
     attention({.dropout = 0.2}), "attention on"},
    {"attention to few keys", {{kB, 67, 2, 6}, {kB, 75, 2, 6}, {kB, 75, 2, 4}, {kB, 1, 1, 75}},
     attention({.causal = true, .blind_average = true, .dropout = 0.2}, 1.5), "attention on"},
    {"attention of blind queries", {{kB, 67, 1, 6}, {kB, 5, 1, 6}, {kB, 5, 1, 4}, {kB, 1, 67, 1}},
     attention({.blind_average = true}), "attention on"},
    {"attention in a window", {{kB, 200, 1, 6}, {kB, 111, 1, 6}, {kB, 111, 1, 4}}, attention_in_a_window, "attention on"},

    {"doubling", {{kB, 9, 7, 83}}, resized({18, 14}, {}), "resize on"},
    {"nearest pixels", {{kB, 9, 7, 3}}, resized({31, 5}, {Interpolation::nearest}), "resize on"},
    {"shrinking", {{kB, 39, 27, 5}}, resized({7, 27}, {Interpolation::bicubic, true}), "resize on"},

    {"layer norm of short rows", {{kB, 301, 19}, {19}, {19}}, layer_normalized, "loop [3, 301, 19]"},
    {"layer norm of long rows", {{kB, 7, 1301}, {1301}, {1301}}, layer_normalized, "loop [3, 7, 1301]"},
    {"softmax of long rows", {{kB, 5003}}, [](X x) { return softmax(x[0] * 4) * 100; }, "loop [3, 5003]"},
    {"rows beyond a loop", {{kB, 70001}}, [](X x) { return mean(x[0], {1}) + max(x[0], {1}); }, "max on Highway"},
    {"instance norm", {{kB, 13, 11, 19}, {19}, {19}}, instance_normalized, "loop [3, 13, 11, 19]"},
    {"instance norm, many channels", {{kB, 2, 3, 613}, {613}, {613}}, instance_normalized, "loop [3, 2, 3, 613]"},
    {"normal draws", {{kB, 1001}}, [](X x) { return x[0] * random_normal(random_key(3), x[0].shape(), x[0].dtype()); },
     "random on Highway"},
    {"long chain", {{kB, 9, 613}, {613}}, long_chain, "loop [3, 9, 613]"},
  };
  return cases;
}
// clang-format on

Graph graph_of(const FastCase& fast_case, DType real, bool with_gradients) {
  Tensors leaves;
  for (const Shape& shape : fast_case.shapes) {
    const std::string name = cat('x', leaves.size());
    leaves.push_back(batch_axis(shape) ? input(name, {real, shape}) : stored_value(name, {real, shape}));
  }
  const Tensor value = fast_case.build(leaves);
  Tensors outputs = with_gradients ? gradients(value * input("dy", type_of(value)), leaves) : Tensors();
  outputs.push_back(value);
  return Graph(outputs);
}

std::string description_of(const PlanReport& report) {
  std::string text;
  for (const KernelReport& kernel : report.kernels)
    text += cat(kernel.name, " on ", kernel.implementation, ": ", join(kernel.ops), '\n');
  return text;
}

std::ptrdiff_t occurrences_of_winograd(const PlanReport& report) {
  return std::ranges::count_if(report.kernels, [](const KernelReport& kernel) {
    return kernel.implementation.starts_with("Winograd");
  });
}

void expect_reference(const FastCase& fast_case, bool with_gradients, Machine machine) {
  const Graph exact = graph_of(fast_case, DType::float64, with_gradients);
  const Arrays expected = run(exact, random_feed(exact, kBatch), judge()).outputs;
  const Graph graph = graph_of(fast_case, DType::float32, with_gradients);
  const Feed feed = random_feed(graph, kBatch);
  const auto matches = [&] { return close(run(graph, feed, machine, 2).outputs, expected, 5e-5); };
  on_every_simd_target([&] { EXPECT_TRUE(matches()); });
  for (const int threads : {2, 3, 8}) {
    machine.threads = threads;
    EXPECT_TRUE(matches()) << threads << " threads";
  }
}

TEST(FastPaths, MatchTheReferenceInTraining) {
  for (const FastCase& fast_case : fast_cases()) {
    SCOPED_TRACE(fast_case.name);
    expect_reference(fast_case, fast_case.smooth, {});
  }
}

TEST(FastPaths, MatchTheReferenceOnBfloat16) {
  for (const FastCase& fast_case : fast_cases()) {
    const std::array kinds = {"Winograd", "groups", "attention on", "resize on"};
    if (!fast_case.smooth || std::ranges::count(kinds, fast_case.path) == 0) continue;
    const Graph graph = graph_of(fast_case, DType::bfloat16, true);
    const Feed feed = random_feed(graph, kBatch);
    const Arrays expected = run(graph, feed, judge()).outputs;
    on_every_simd_target([&] {
      EXPECT_TRUE(close(run(graph, feed, {.threads = 3}).outputs, expected, 2e-2)) << fast_case.name;
    });
  }
}

TEST(FastPaths, AreTakenAndMatchTheReferenceWithFixedWeights) {
  const Machine predicting{.fixed = {.variables = true}};
  for (const FastCase& fast_case : fast_cases()) {
    SCOPED_TRACE(fast_case.name);
    const std::string plan =
        description_of(explain(graph_of(fast_case, DType::float32, false), kBatch, predicting));
    EXPECT_NE(plan.find(fast_case.path), std::string::npos) << plan;
    expect_reference(fast_case, false, predicting);
  }
}

TEST(FastPaths, WinogradServesBothGradientsAndCanBeTurnedOff) {
  for (const FastCase& fast_case : fast_cases()) {
    if (fast_case.path != "Winograd" || !fast_case.smooth) continue;
    const Graph graph = graph_of(fast_case, DType::float32, true);
    EXPECT_EQ(occurrences_of_winograd(explain(graph, kBatch)), 3) << fast_case.name;
    EXPECT_EQ(occurrences_of_winograd(explain(graph, kBatch, {.options = {.switches = {.winograd = false}}})),
              0);
  }
}

TEST(FastPaths, AFoldedLayerIsOneKernelAfterTheFirstRun) {
  const FastCase layer{.shapes = {{kB, 5, 6, 7}, {3, 3, 7, 19}, {19}, {19}, {19}},
                       .build = normalized(conv({}))};
  const PlanReport plan =
      explain(graph_of(layer, DType::float32, false), kBatch, {.fixed = {.variables = true}});
  EXPECT_EQ(std::ranges::count(plan.kernels, false, &KernelReport::once), 1) << description_of(plan);
}

TEST(FastPaths, PaddingBeforeAConvolutionIsNoKernel) {
  const FastCase layer{.shapes = {{kB, 6, 7, 5}, {3, 3, 5, 9}}, .build = padded(conv({2}), 0, 1)};
  const std::string plan = description_of(explain(graph_of(layer, DType::float32, true), kBatch));
  EXPECT_EQ(plan.find("pad on"), std::string::npos) << plan;
}

TEST(FastPaths, NoneTakesManyTimesTheMemoryOfItsTensors) {
  const std::vector<FastCase> wide = {
      {"narrow blocks", {{kB, 128, 128, 16}, {3, 3, 16, 16}}, conv({1, same})},
      {"long patches", {{kB, 128, 128, 16}, {9, 9, 3, 16}}, deconv({1, same})}};
  constexpr std::int64_t kImageBytes = 32 * 128 * 128 * 16 * sizeof(float);
  for (const FastCase& layer : wide)
    EXPECT_LT(explain(graph_of(layer, DType::float32, true), 32).arena_bytes, 5 * kImageBytes) << layer.name;
}

TEST(FastPaths, NeverHideANan) {
  for (const FastCase& fast_case : fast_cases()) {
    const Graph graph = graph_of(fast_case, DType::float32, false);
    Feed feed = random_feed(graph, kBatch);
    Array& first = (feed.inputs.contains("x0") ? feed.inputs : feed.variables).at("x0");
    first.set(0, NAN);
    if (fast_case.path == "attention on")
      first.set(first.size() - 1, NAN);  // one of the queries may be blind
    for (const bool predicts : {false, true}) {
      const Array value = run(graph, feed, {.fixed = {.variables = predicts}}).outputs.front();
      EXPECT_TRUE(std::ranges::any_of(value.values<float>(), [](float x) { return std::isnan(x); }))
          << fast_case.name << (predicts ? ", in predict" : "");
    }
  }
}

}  // namespace
}  // namespace lockstep::test
