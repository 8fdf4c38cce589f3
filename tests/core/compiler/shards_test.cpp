// Device scopes, with the reference back end as the second device.

#include "layers/traced.h"
#include "lockstep/detail/devices.h"
#include "lockstep/detail/variable_store.h"
#include "lockstep/optimizers.h"

namespace lockstep::test {
namespace {

struct Training {
  Traced traced;
  Graph graph;

  explicit Training(const std::string& device) {
    const Scope& root = traced.root();
    const Tensor first = residual_block(root.in("first"), traced.input("x", {kB, 3, 3, 2}));
    const Tensor second = residual_block(root.in("second").on(device), first);
    const Tensor loss = mean(square(layers::dense(root, second, {.units = 1})));
    optimizers::sgd({.momentum = 0.5}).minimize(root.in("optimizer"), loss, root.variables());
    graph = traced.graph({loss});
  }
};

TEST(DeviceScopes, ChangeNoResult) {
  const Training whole("");
  const Training split("reference");
  const Arrays expected = run(whole.graph, whole.traced.feed(whole.graph, 5), {}, 3).all();
  for (const Machine& machine : {Machine{}, Machine{.ranks = 3}, Machine{.ranks = 4, .hosts = 2}})
    EXPECT_TRUE(close(run(split.graph, split.traced.feed(split.graph, 5), machine, 3).all(), expected, 1e-4));
}

TEST(DeviceScopes, TakeTheirLayersGradientsVariablesAndUpdates) {
  const Training split("reference");
  const PlanReport plan = explain(split.graph, 4);
  for (const KernelReport& kernel : plan.kernels) {
    if (kernel.name == "transfer" || kernel.layer.empty()) continue;
    EXPECT_EQ(kernel.device, kernel.layer.find("second/") == std::string::npos ? "cpu" : "reference")
        << kernel.layer;
  }
  for (const char* layer : {"second/conv2d", "optimizer/second/conv2d/kernel"})
    EXPECT_GT(count_kernels(plan, [&](const KernelReport& kernel) { return kernel.layer == layer; }), 0)
        << layer;
  EXPECT_TRUE(plan.fallbacks.empty());

  const VariableLayout layout = plan_layout(split.graph, make_target("cpu", 1));
  for (const Variable& variable : split.traced.root().variables()) {
    EXPECT_EQ(layout.on_shards.contains(variable.name()),
              variable.name().find("second/") != std::string::npos)
        << variable.name();
  }
}

TEST(DeviceScopes, NameAnUnknownDeviceAndItsLayer) {
  EXPECT_TRUE(rejects([] { explain(Training("refrence").graph, 4); },
                      {"second/conv2d", "'refrence'", "'reference'"}));
}

}  // namespace
}  // namespace lockstep::test
