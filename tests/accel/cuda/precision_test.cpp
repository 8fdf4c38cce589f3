// Which products the GPU rounds, and which of cuDNN's engines it takes. The stand-ins round as tensor cores
// do.

#include "accel/cuda/on_stand_ins.h"
#include "lockstep/detail/devices.h"
#include "lockstep/detail/op_check.h"
#include "lockstep/detail/ops/attention.h"
#include "lockstep/scan.h"
#include "support/harness.h"

#include <algorithm>

namespace lockstep::test {
namespace {

class CudaPrecision : public OnStandIns {
 protected:
  static Machine gpu(Precision precision, CompilerConfig switches = {}) {
    return {.device = "cuda", .options = {std::move(switches), precision}};
  }
  static Tensor weights(const char* name, Shape shape) {
    return stored_value(name, {DType::float32, std::move(shape)});
  }

  static std::string implementation(const Graph& graph, std::string_view name, const Machine& machine) {
    const PlanReport plan = explain(graph, 2, machine);
    const auto kernel = std::ranges::find(plan.kernels, name, &KernelReport::name);
    return kernel == plan.kernels.end() ? "" : kernel->implementation;
  }

  const Graph convolution_{{conv2d(float_input("x", {kB, 4, 4, 2}), weights("w", {3, 3, 2, 2}))}};
};

TEST_F(CudaPrecision, KeepsTheOpTablesProductsNearTheReference) {
  for (const auto& [precision, tolerance] :
       {std::pair{Precision::tf32, 3e-3}, {Precision::mixed_bfloat16, 3e-2}}) {
    const OpCheck::Result result =
        OpCheck(make_target("cuda", 1, {}, {.precision = precision})).run(tolerance);
    EXPECT_EQ(join(result.faults, "\n"), "");
    EXPECT_GT(result.largest_error, tolerance / 30);  // they are rounded
  }
}

TEST_F(CudaPrecision, RoundsTheLayersProductsAndNoOthers) {
  const Tensor x = float_input("x", {kB, 16}), w = weights("w", {16, 16});
  const auto step = [&](const Tensors& state, const Tensors& slices) {
    return ScanResult{{sin(matmul(state[0], w) + slices[0])}};
  };
  const Graph layer({matmul(x, w)});
  const Graph others({matmul(w, w, true), matmul(x, x, true),
                      scan({x}, {float_input("steps", {kB, 2, 16})}, step).state[0]});
  for (const Precision precision : {Precision::tf32, Precision::mixed_bfloat16}) {
    const auto is_exact = [&](const Graph& graph) {
      const Feed feed = random_feed(graph, 8);
      return close(run(graph, feed, gpu(precision)).outputs, run(graph, feed, judge()).outputs, 2e-5);
    };
    EXPECT_TRUE(is_exact(others));
    EXPECT_FALSE(is_exact(layer));
  }
}

TEST_F(CudaPrecision, GivesCudnnOnlyTheAttentionThatItComputesAsWeDo) {
  const Tensor w = weights("w", {8, 8}), x = matmul(float_input("x", {kB, 4, 2, 8}), w);
  const auto engine = [&](const AttentionOperands& operands, AttentionSettings settings,
                          Precision precision) {
    const Tensor loss = sum(matmul(attend(operands, settings), w));
    return implementation(Graph({loss, gradients(loss, {w})[0]}), "attention_gradient", gpu(precision));
  };
  EXPECT_EQ(engine({x, x, x}, {.causal = true}, Precision::mixed_bfloat16), "cuDNN engine 1 on tensor cores");
  EXPECT_EQ(engine({x, x, x}, {}, Precision::tf32), "");
  EXPECT_EQ(engine({x, x, x, {}, test_key()}, {.dropout = 0.5}, Precision::mixed_bfloat16), "");
  EXPECT_EQ(engine({x, x, x, {input("mask", {DType::boolean, {4, 4}})}}, {}, Precision::mixed_bfloat16), "");
}

TEST_F(CudaPrecision, ComputesAttentionWithoutFusionToo) {
  OpCheck check(make_target("cuda", 1, {}, {{.fuse = false}, Precision::mixed_bfloat16}), DType::float32,
                "attention, deep");
  for (const PlanReport& plan : check.plans())
    EXPECT_EQ(std::ranges::count(plan.kernels, "attention_gradient", &KernelReport::name), 1);
  EXPECT_EQ(join(check.run(3e-2).faults, "\n"), "");
}

TEST_F(CudaPrecision, TakesTheFirstEngineThatIsExactRepeatableAndAllowed) {
  const auto engine = [&](Precision precision, CompilerConfig switches = {}) {
    return implementation(convolution_, "conv2d", gpu(precision, std::move(switches)));
  };
  EXPECT_EQ(engine(Precision::float32), "cuDNN engine 2");
  EXPECT_EQ(engine(Precision::tf32), "cuDNN engine 1 on tensor cores");
  EXPECT_EQ(engine(Precision::tf32, {.cudnn_barred_engines = {1, 2}}), "cuDNN engine 3");
  EXPECT_EQ(engine(Precision::tf32, {.cudnn_workspace_megabytes = 0}),
            "cuDNN engine 3; a faster one needs compiler.cudnn_workspace_megabytes: 1");
}

TEST_F(CudaPrecision, WidensBfloat16ForAGpuThatCannotMultiplyIt) {
  const Graph product({matmul(float_input("x", {kB, 8}), weights("w", {8, 8}))});
  EXPECT_EQ(implementation(product, "matmul", gpu(Precision::mixed_bfloat16)), "cuBLAS, bfloat16");
  setenv("STAND_IN_GENERATION", "7", 1);
  EXPECT_EQ(implementation(product, "matmul", gpu(Precision::mixed_bfloat16)), "cuBLAS, TF32");
  unsetenv("STAND_IN_GENERATION");
}

TEST_F(CudaPrecision, GoesOnToTheNextEngineIfOneRefusesToRun) {
  setenv("STAND_IN_REFUSING_ENGINE", "2", 1);
  const Feed feed = random_feed(convolution_, 2);
  EXPECT_TRUE(close(run(convolution_, feed, gpu(Precision::float32), 3).outputs,
                    run(convolution_, feed, judge()).outputs, 1e-5));
  EXPECT_TRUE(fails([&] { run(convolution_, feed, gpu(Precision::float32, {.cudnn_barred_engines = {3}})); },
                    "cuDNN engine 2"));
  unsetenv("STAND_IN_REFUSING_ENGINE");
}

}  // namespace
}  // namespace lockstep::test
