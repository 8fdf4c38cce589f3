// Graphs on `fpga:sim`, against the reference back end.

#include "fpga/backend.h"

#include <algorithm>
#include <random>

#include "lockstep/detail/op_cases.h"
#include "support/harness.h"
#include "support/rejects.h"

namespace lockstep::test {
namespace {

Machine simulator(int ranks = 1) { return {.device = "fpga:sim", .ranks = ranks}; }

/// `y`, and its gradients for a cotangent that is fed.
Graph with_gradients(const Tensor& y, const Tensors& xs) {
  Tensors outputs = gradients(sum(y * float_input("dy", y.shape())), xs);
  outputs.push_back(y);
  return Graph(outputs);
}

/// The kernels but for copies.
std::vector<std::string> kernels_on(const PlanReport& report, std::string_view device) {
  std::vector<std::string> names;
  for (const KernelReport& kernel : report.kernels) {
    if (kernel.device == device && kernel.name != "transfer") names.push_back(kernel.name);
  }
  return names;
}

PlanReport expect_reference(const Graph& graph, std::int64_t batch, const Machine& machine = simulator()) {
  const Feed feed = random_feed(graph, batch);
  const Outcome outcome = run(graph, feed, machine, 2);
  EXPECT_TRUE(close(outcome.all(), run(graph, feed, judge(), 2).all(), 2e-5));
  return outcome.report;
}

// Most of these fall back, in whole or in part, so this also tries the copies around every op.
TEST(FpgaBackend, EveryOpMatchesTheReference) {
  for (const OpCase& op_case : op_cases()) {
    SCOPED_TRACE(op_case.name);
    Tensors inputs, reals;
    Values values;
    for (const InputSpec& spec : op_case.inputs) {
      const std::string name = cat('x', inputs.size());
      inputs.push_back(input(name, {spec.dtype.value_or(DType::float32), spec.shape}));
      if (!spec.dtype) reals.push_back(inputs.back());
      values[name] = random_array(inputs.back().dtype(), dims_of(at_batch(spec.shape, 2)), inputs.size(),
                                  spec.low, spec.high);
    }
    const Tensor y = op_case.build(inputs);
    const Graph graph = y.dtype() == DType::float32 ? with_gradients(y, reals) : Graph({y});
    Feed feed = random_feed(graph, 2);
    for (const auto& [name, value] : values) feed.inputs[name] = value;
    EXPECT_TRUE(close(run(graph, feed, simulator()).outputs, run(graph, feed, judge()).outputs, 2e-5));
  }
}

TEST(FpgaBackend, MultipliesMatricesAndStacksInEveryTransposition) {
  for (const int turned : {0, 1, 2, 3}) {
    for (Shape stack : {Shape{}, Shape{kB, 2}}) {
      const auto matrices = [&](const char* name, Dim rows, Dim columns, bool transposed) {
        Shape shape = stack;
        shape.insert(shape.end(), {transposed ? columns : rows, transposed ? rows : columns});
        return float_input(name, shape);
      };
      const Tensor a = matrices("a", 5, 67, turned % 2 == 1);
      const Tensor b = matrices("b", 67, 11, turned >= 2);
      const PlanReport report =
          expect_reference(with_gradients(matmul(a, b, turned % 2 == 1, turned >= 2), {a, b}), 2);
      EXPECT_EQ(std::ranges::count(report.kernels, "systolic array", &KernelReport::implementation), 3);
    }
  }
}

TEST(FpgaBackend, RandomConvolutionsAndTheirGradients) {
  for (std::uint32_t seed = 0; seed < 24; ++seed) {
    SCOPED_TRACE(cat("seed ", seed));
    std::mt19937 random(seed);
    const auto up_to = [&](std::int64_t most) { return 1 + static_cast<std::int64_t>(random() % most); };
    ConvOptions options{.padding = seed % 3 == 0 ? Padding::valid : Padding::same, .groups = up_to(2)};
    if (seed % 4 != 0) (seed % 4 == 1 ? options.dilation_rate : options.strides) = Size2d{up_to(2), up_to(3)};
    const Size2d taps = seed % 8 == 0 ? 1 : Size2d{up_to(3), up_to(3)};
    const Dims sizes = {up_to(3), up_to(5), up_to(4), up_to(3)};
    const std::int64_t least = options.padding == Padding::valid ? 6 : 0;
    const Tensor x = float_input("x", {kB, least + sizes[2], least + sizes[3], sizes[0] * options.groups});
    const Tensor kernel =
        float_input("kernel", {taps.height, taps.width, sizes[0], sizes[1] * options.groups});
    const PlanReport report =
        expect_reference(with_gradients(conv2d(x, kernel, options), {x, kernel}), up_to(3));
    EXPECT_EQ(std::ranges::count(report.kernels, "systolic array", &KernelReport::implementation), 3);
  }
}

// Three such images have more patches than are made at once, so the kernel's gradient accumulates.
TEST(FpgaBackend, ALargeConvolutionIsTakenInParts) {
  const Tensor x = float_input("x", {kB, 25, 25, 64});
  const Tensor kernel = float_input("kernel", {3, 3, 64, 1});
  const Graph graph = with_gradients(conv2d(x, kernel, {.padding = Padding::same}), {x, kernel});
  const Feed feed = random_feed(graph, 3);
  EXPECT_TRUE(close(run(graph, feed, simulator()).outputs, run(graph, feed).outputs, 2e-5));
}

TEST(FpgaBackend, BroadcastsOrLeavesThatToTheHost) {
  const auto report_of = [](const Shape& first, const Shape& second) {
    const Tensor a = float_input("a", first);
    const Tensor b = float_input("b", second);
    return expect_reference(Graph({a + b, a - b, b - a, a * b}), 3);
  };
  const std::vector<std::pair<Shape, Shape>> taken = {
      {{}, {}},           {{kB, 70}, {}},     {{kB, 64}, {kB, 64}},           {{kB, 70}, {70}},
      {{kB, 9}, {kB, 1}}, {{70, 1}, {1, 66}}, {{kB, 2, 3, 5}, {kB, 1, 3, 1}}, {{kB, 0}, {}}};
  for (const auto& [a, b] : taken) EXPECT_TRUE(report_of(a, b).fallbacks.empty()) << cat(a, b);
  EXPECT_FALSE(report_of({2, 1, 2, 1, 2}, {2, 1, 2, 1}).fallbacks.empty());
}

Graph two_layer_step() {
  const Tensor first = stored_value("first", {DType::float32, {6, 9}});
  const Tensor bias = stored_value("bias", {DType::float32, {9}});
  const Tensor second = stored_value("second", {DType::float32, {9, 4}});
  const Tensor y = relu(matmul(leaky_relu(matmul(float_input("x", {kB, 6}), first) + bias, 0.2), second));
  const Tensors slopes = gradients(sum(y * float_input("dy", y.shape())), {first, bias, second});
  return Graph({y}, {{"first", first - slopes[0] * 0.01},
                     {"bias", bias - slopes[1] * 0.01},
                     {"second", second - slopes[2] * 0.01}});
}

TEST(FpgaBackend, TensorsStayOnTheDeviceBetweenItsNodes) {
  const PlanReport report = expect_reference(two_layer_step(), 5);
  EXPECT_EQ(std::ranges::count(report.kernels, "fpga:sim to cpu", &KernelReport::implementation), 1);
  const std::vector<std::string> kernels = kernels_on(report, "fpga:sim");
  EXPECT_EQ(std::ranges::count(kernels, "matmul"), 5);
  EXPECT_EQ(std::ranges::count(kernels, "leaky_relu_gradient"), 2);
  EXPECT_EQ(std::ranges::count(kernels, "sum"), 1);
}

TEST(FpgaBackend, ARankMayHaveNoRows) {
  expect_reference(two_layer_step(), 2, simulator(3));
  const Tensor x = float_input("x", {kB, 3, 3, 2});
  const Tensor kernel = float_input("kernel", {2, 2, 2, 3});
  expect_reference(with_gradients(conv2d(x, kernel, {.padding = Padding::same}), {x, kernel}), 2,
                   simulator(3));
}

TEST(FpgaBackend, ATableMayBePartitionedOverTheRanks) {
  const Tensor table = stored_value("table", {DType::float32, {7, 3}}, true);
  const Tensor ids = constant(Array({4}, std::vector<std::int64_t>{6, 0, 3, 6}));
  const Tensor y = matmul(float_input("x", {kB, 4}), gather(table, ids));
  expect_reference(Graph({y}, {{"table", table - gradients(sum(y * y), {table})[0] * 0.01}}), 3,
                   simulator(2));
}

TEST(FpgaBackend, TheRestFallsBackAndIsReported) {
  const Tensor x = float_input("x", {kB, 4});
  const Tensor wide = cast(x, DType::float64);
  const PlanReport report = expect_reference(Graph({tanh(x * x), matmul(wide, wide, true)}), 3);
  EXPECT_EQ(kernels_on(report, "fpga:sim"), std::vector<std::string>{"multiply"});
  for (const char* op : {"tanh", "matmul"})
    EXPECT_EQ(std::ranges::count(report.fallbacks, op, &Fallback::op), 1);
}

TEST(FpgaBackend, CopiesAnyBytes) {
  const std::shared_ptr<Backend> device = fpga::make_backend("fpga:sim:3");
  EXPECT_EQ(device->name(), "fpga:sim:3");
  for (const std::int64_t size : {0, 3, 256, 1031}) {
    const Array bytes = random_array(DType::uint8, {size}, 1, 0, 256);
    const Buffer from = device->allocate(size), to = device->allocate(size);
    device->upload(bytes.bytes(), from.get());
    device->copy(from.get(), to.get(), size);
    Array copy(DType::uint8, {size});
    device->download(to.get(), copy.bytes());
    EXPECT_TRUE(copy == bytes) << size;
  }
}

TEST(FpgaBackend, OtherNamesAreRefused) {
  for (const char* name : {"fpga:", "fpga:simulated", "fpga:sim:", "fpga:sim:-1", "fpga:0:sim", "fpga2"})
    EXPECT_TRUE(rejects([&] { fpga::make_backend(name); }, {name, "fpga:sim:N"}));
}

}  // namespace
}  // namespace lockstep::test
