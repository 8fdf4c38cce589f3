// The CPU back end's kernels on the shapes of the workloads, each compiled as a graph of its own. FLOPs are
// those of the plain formula, so Winograd can pass the machine's peak.

#include <benchmark/benchmark.h>

#include <random>

#include "lockstep/detail/communicator.h"
#include "lockstep/detail/devices.h"
#include "lockstep/detail/ops/leaves.h"
#include "lockstep/detail/text.h"
#include "lockstep/distributed.h"
#include "lockstep/gradients.h"
#include "lockstep/ops.h"

namespace lockstep {
namespace {

using detail::cat;
using Build = std::function<Tensors(const Tensors&)>;

void measure(benchmark::State& state, const std::vector<Dims>& shapes, const Build& build, bool winograd) {
  std::mt19937 engine(0);  // NOLINT(bugprone-random-generator-seed): the same input every time
  std::vector<std::string> names;
  std::vector<Array> values;
  Tensors inputs;
  for (const Dims& dims : shapes) {
    names.push_back(cat('x', names.size()));
    inputs.push_back(detail::input(names.back(), {DType::float32, detail::shape_of(dims)}));
    for (float& value : values.emplace_back(DType::float32, dims).values<float>())
      value = std::uniform_real_distribution<float>()(engine);
  }
  std::vector<const Array*> feeds;
  feeds.reserve(values.size());
  for (const Array& value : values) feeds.push_back(&value);
  const detail::Target target =
      detail::make_target("cpu", single_process()->thread_share(), {}, {.switches = {.winograd = winograd}});
  detail::Program program(detail::Graph(build(inputs)), names, target, nullptr);
  program.run(1, feeds, nullptr);
  for ([[maybe_unused]] const auto& run : state) program.run(1, feeds, nullptr);

  double flops = 0;
  double bytes = 0;
  for (const detail::KernelReport& kernel : program.compile(1).kernels) {
    flops += kernel.flops;
    bytes += static_cast<double>(kernel.bytes);
    if (!kernel.ops.empty()) state.SetLabel(kernel.implementation);
  }
  state.counters["FLOP"] = {flops, benchmark::Counter::kIsIterationInvariantRate};
  state.counters["bytes"] = {bytes, benchmark::Counter::kIsIterationInvariantRate};
}

void add(const std::string& name, const std::vector<Dims>& shapes, const Build& build, bool winograd = true) {
  benchmark::RegisterBenchmark(name, measure, shapes, build, winograd)
      ->UseRealTime()
      ->Unit(benchmark::kMicrosecond);
}

void add_products() {
  for (const auto& [m, k, n] : std::vector<std::array<std::int64_t, 3>>{{128, 784, 256},
                                                                        {128, 256, 128},
                                                                        {64, 256, 1024},
                                                                        {1, 2048, 1000},
                                                                        {64, 228, 16384},
                                                                        {1024, 640, 512},
                                                                        {2048, 2048, 2048}}) {
    const std::string name = cat("matmul/", m, 'x', k, 'x', n);
    add(name + "/forward", {{m, k}, {k, n}}, [](const Tensors& x) { return Tensors{matmul(x[0], x[1])}; });
    add(name + "/input_gradient", {{m, n}, {k, n}},
        [](const Tensors& x) { return Tensors{matmul(x[0], x[1], false, true)}; });
    add(name + "/weight_gradient", {{m, k}, {m, n}},
        [](const Tensors& x) { return Tensors{matmul(x[0], x[1], true)}; });
  }
}

void add_convolution(std::int64_t side, std::int64_t channels, std::int64_t filters, std::int64_t size,
                     std::int64_t stride) {
  constexpr std::int64_t kBatch = 64;
  const std::vector<Dims> shapes = {{kBatch, side, side, channels},
                                    {size, size, channels, filters},
                                    {kBatch, side / stride, side / stride, filters}};
  for (int wanted = 0; const char* role : {"image_gradient", "kernel_gradient", "forward"}) {
    const Build build = [stride, index = wanted++](const Tensors& x) {
      const Tensor result = conv2d(x[0], x[1], {stride, Padding::same});
      return index == 2 ? Tensors{result} : gradients(sum(result * x[2]), {x[index]});
    };
    const std::string name =
        cat("conv/", side, "px/", channels, '_', filters, "/k", size, 's', stride, '/', role);
    add(name, shapes, build);
    if (channels >= 16) add(name + "/direct", shapes, build, false);
  }
}

void add_batch_norm(const Dims& dims) {
  add(cat("batch_norm_and_gradient/", detail::join(dims, "x")), {dims, dims}, [](const Tensors& x) {
    const Tensor active = leaky_relu(x[0], 0.2);
    const auto [mean, variance] = moments(active, {0, 1, 2});
    const Tensor y = normalize(active, mean, 1 / sqrt(variance + 1e-3), mean * 0);
    return Tensors{y, gradients(sum(y * x[1]), {x[0]}).front()};
  });
}

}  // namespace
}  // namespace lockstep

int main(int argc, char** argv) {
  using namespace lockstep;
  add_products();
  add_convolution(64, 3, 64, 4, 2);
  add_convolution(64, 3, 128, 3, 2);
  add_convolution(32, 64, 128, 4, 2);
  add_convolution(8, 256, 512, 4, 2);
  add_convolution(32, 128, 256, 3, 2);
  add_convolution(8, 512, 1024, 3, 2);
  add_convolution(8, 128, 512, 3, 1);
  add_convolution(16, 16, 32, 4, 2);
  add_convolution(16, 32, 64, 3, 2);
  add_convolution(8, 16, 64, 3, 1);
  add_convolution(28, 32, 32, 3, 1);
  add_batch_norm({64, 16, 16, 32});
  add_batch_norm({64, 32, 32, 128});
  benchmark::Initialize(&argc, argv);
  if (benchmark::ReportUnrecognizedArguments(argc, argv)) return 2;
  benchmark::RunSpecifiedBenchmarks();
  benchmark::Shutdown();
}
